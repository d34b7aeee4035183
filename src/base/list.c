#include "drover/base/list.h"

#include <string.h>

void *list_grow(Arena *arena, void *items, int count, int *capacity, size_t size)
{
    *capacity = count < 2 ? count + 2 : count * 2;
    if (!arena)
        return memory_resize(items, (size_t)*capacity, size);
    void *grown = arena_allocate(arena, (size_t)*capacity, size);
    return count > 0 ? memcpy(grown, items, (size_t)count * size) : grown;
}

bool int_list_contains(IntList list, int value)
{
    LIST_EACH(item, list)
        if (*item == value)
            return true;
    return false;
}

bool int_list_equal(IntList left, IntList right)
{
    return left.count == right.count &&
           (left.count == 0 || !memcmp(left.items, right.items, (size_t)left.count * sizeof(int)));
}

static int compare_ints(const void *left, const void *right)
{
    int first = *(const int *)left, second = *(const int *)right;
    return (first > second) - (first < second);
}

void int_list_sort(IntList list)
{
    if (list.count > 1)
        qsort(list.items, (size_t)list.count, sizeof(int), compare_ints);
}

void int_list_sort_unique(IntList *list)
{
    int_list_sort(*list);
    int count = 0;
    LIST_EACH(item, *list)
        if (count == 0 || list->items[count - 1] != *item)
            list->items[count++] = *item;
    list->count = count;
}

bool string_list_contains(StringList list, const char *string)
{
    LIST_EACH(item, list)
        if (strcmp(*item, string) == 0)
            return true;
    return false;
}

bool string_list_equal(StringList left, StringList right)
{
    if (left.count != right.count)
        return false;
    for (int i = 0; i < left.count; i++)
        if (strcmp(left.items[i], right.items[i]) != 0)
            return false;
    return true;
}
