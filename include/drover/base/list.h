/* Typed growing arrays. A zeroed list is empty. */
#pragma once

#include <stdint.h>

#include "drover/base/memory.h"

#define LIST(Type)    \
    struct {          \
        Type *items;  \
        int count;    \
        int capacity; \
    }

typedef LIST(int) IntList;
typedef LIST(int64_t) Int64List;
typedef LIST(const char *) StringList;

/* Appends a value. The items live in `arena`, or on the heap (free `items`) if that is NULL. */
#define LIST_PUSH(arena, list, ...)                                                           \
    do {                                                                                      \
        if ((list)->count >= (list)->capacity)                                                \
            (list)->items = list_grow(arena, (list)->items, (list)->count, &(list)->capacity, \
                                      sizeof(__typeof__(*(list)->items)));                    \
        (list)->items[(list)->count] = (__VA_ARGS__);                                         \
        (list)->count++;                                                                      \
    } while (0)

/* Declares `item` as a pointer to each element in turn. */
#define LIST_EACH(item, list) \
    for (__auto_type item = (list).items; item && item < (list).items + (list).count; item++)

void *list_grow(Arena *arena, void *items, int count, int *capacity, size_t size)
    __attribute__((returns_nonnull));

bool int_list_contains(IntList list, int value);
bool int_list_equal(IntList left, IntList right);
void int_list_sort(IntList list);
void int_list_sort_unique(IntList *list); /* drops repeats */
bool string_list_contains(StringList list, const char *string);
bool string_list_equal(StringList left, StringList right);
