/* Allocation that cannot fail, scope guards, and arenas for data that is built once and shared. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#include "drover/base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define NEW(Type) ((Type *)memory_allocate(1, sizeof(Type)))
#define ARENA_NEW(arena, Type, count) ((Type *)arena_allocate(arena, count, sizeof(Type)))

#define AUTO_FREE __attribute__((cleanup(memory_free_at)))
#define AUTO_ARENA __attribute__((cleanup(arena_release_at)))

/* The one place where a failed allocation ends the program. */
_Noreturn void memory_exhausted(void);
#define uthash_fatal(message) memory_exhausted()

void *memory_allocate(size_t count, size_t size) __attribute__((returns_nonnull)); /* zeroed */
void *memory_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *memory_copy_string(const char *string) __attribute__((returns_nonnull));
char *memory_format(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
void memory_free_at(void *pointer_to_pointer);

/* A counted region: all that was allocated in it is freed with the last reference. */
typedef struct Arena Arena;

Arena *arena_new(void);
Arena *arena_retain(Arena *arena);
void arena_release(Arena *arena); /* accepts NULL */
void arena_release_at(Arena **arena);
/* Keeps `other` alive as long as `arena`, whose data points into it. */
void arena_hold(Arena *arena, Arena *other);

/* The bytes that it has taken from the heap. */
size_t arena_size(const Arena *arena);

/* Zeroed. */
void *arena_allocate(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
char *arena_copy_bytes(Arena *arena, const char *bytes, size_t length); /* adds a NUL */
char *arena_copy_string(Arena *arena, const char *string);
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
