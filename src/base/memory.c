#include "drover/base/memory.h"

#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "drover/base/text.h"

enum { FIRST_BLOCK_SIZE = 2 << 10, LARGEST_BLOCK_SIZE = 256 << 10 };

typedef struct Block {
    struct Block *previous;
    size_t size, used;
    alignas(max_align_t) char bytes[];
} Block;

struct Arena {
    int references;
    Block *block;
    size_t size;
    LIST(Arena *) held;
};

void memory_exhausted(void)
{
    fputs("drover: out of memory\n", stderr);
    abort();
}

static void *checked(void *block)
{
    if (!block)
        memory_exhausted();
    return block;
}

void *memory_allocate(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size));
}

void *memory_resize(void *block, size_t count, size_t size)
{
    return checked(reallocarray(block, count ? count : 1, size));
}

char *memory_copy_string(const char *string)
{
    return checked(strdup(string));
}

char *memory_format(const char *format, ...)
{
    Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    return text.bytes;
}

void memory_free_at(void *pointer_to_pointer)
{
    free(*(void **)pointer_to_pointer);
}

Arena *arena_new(void)
{
    return arena_retain(NEW(Arena));
}

Arena *arena_retain(Arena *arena)
{
    arena->references++;
    return arena;
}

void arena_release(Arena *arena)
{
    if (!arena || --arena->references > 0)
        return;
    LIST_EACH(other, arena->held)
        arena_release(*other);
    for (Block *block = arena->block, *previous; block; block = previous) {
        previous = block->previous;
        free(block);
    }
    free(arena);
}

void arena_release_at(Arena **arena)
{
    arena_release(*arena);
}

void arena_hold(Arena *arena, Arena *other)
{
    LIST_EACH(held, arena->held)
        if (*held == other)
            return;
    if (other != arena)
        LIST_PUSH(arena, &arena->held, arena_retain(other));
}

size_t arena_size(const Arena *arena)
{
    return arena->size;
}

static void *take(Arena *arena, size_t size, size_t alignment)
{
    Block *block = arena->block;
    size_t start = block ? (block->used + alignment - 1) & ~(alignment - 1) : 0;
    if (!block || start + size > block->size) {
        size_t usual = block ? MIN(block->size * 2, LARGEST_BLOCK_SIZE) : FIRST_BLOCK_SIZE;
        size_t room = MAX(size, usual);
        block = memory_resize(NULL, 1, sizeof *block + room);
        *block = (Block){.previous = arena->block, .size = room};
        arena->block = block;
        arena->size += room;
        start = 0;
    }
    block->used = start + size;
    return block->bytes + start;
}

void *arena_allocate(Arena *arena, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > PTRDIFF_MAX / 2)
        memory_exhausted();
    return memset(take(arena, total, alignof(max_align_t)), 0, total);
}

char *arena_copy_bytes(Arena *arena, const char *bytes, size_t length)
{
    char *copy = take(arena, length + 1, 1);
    if (length > 0)
        memcpy(copy, bytes, length);
    copy[length] = '\0';
    return copy;
}

char *arena_copy_string(Arena *arena, const char *string)
{
    return arena_copy_bytes(arena, string, strlen(string));
}

char *arena_format(Arena *arena, const char *format, ...)
{
    AUTO_TEXT Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    return arena_copy_bytes(arena, text.bytes, text.length);
}
