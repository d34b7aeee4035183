#include "drover/base/text.h"

#include <stdio.h>
#include <string.h>

char *text_reserve(Text *text, size_t length)
{
    size_t needed = text->length + length + 1;
    if (needed > text->capacity) {
        text->capacity = needed > text->capacity * 2 ? needed : text->capacity * 2;
        text->bytes = memory_resize(text->bytes, text->capacity, 1);
        text->bytes[text->length] = '\0';
    }
    return text->bytes + text->length;
}

void text_append(Text *text, const char *bytes, size_t length)
{
    char *end = text_reserve(text, length);
    if (length > 0)
        memcpy(end, bytes, length);
    end[length] = '\0';
    text->length += length;
}

void text_add(Text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

void text_format_list(Text *text, const char *format, va_list arguments)
{
    for (size_t room = 63;;) {
        char *end = text_reserve(text, room);
        room = text->capacity - text->length - 1;
        va_list copy;
        va_copy(copy, arguments);
        int length = vsnprintf(end, room + 1, format, copy);
        va_end(copy);
        if (length < 0)
            memory_exhausted();
        if ((size_t)length <= room) {
            text->length += (size_t)length;
            return;
        }
        room = (size_t)length;
    }
}

void text_format(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_format_list(text, format, arguments);
    va_end(arguments);
}

void text_add_ranges(Text *text, IntList numbers)
{
    for (int first = 0, last = 0; first < numbers.count; first = ++last) {
        while (last + 1 < numbers.count && numbers.items[last + 1] == numbers.items[last] + 1)
            last++;
        text_format(text, "%s%d", first > 0 ? "," : "", numbers.items[first]);
        if (last > first)
            text_format(text, "-%d", numbers.items[last]);
    }
}

void text_truncate(Text *text, size_t length)
{
    text->length = length;
    if (text->bytes)
        text->bytes[length] = '\0';
}

const char *text_string(const Text *text)
{
    return text->bytes ? text->bytes : "";
}

void text_free(Text *text)
{
    free(text->bytes);
    *text = (Text){0};
}

bool string_equal(const char *left, const char *right)
{
    return left == right || (left && right && strcmp(left, right) == 0);
}

const char *string_after(const char *string, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(string, prefix, length) == 0 ? string + length : NULL;
}

StringList string_split(Arena *arena, const char *string, const char *separators)
{
    StringList pieces = {0};
    for (char *rest = arena_copy_string(arena, string); rest;)
        LIST_PUSH(arena, &pieces, strsep(&rest, separators));
    return pieces;
}

const char *string_plural(int64_t count)
{
    return count == 1 ? "" : "s";
}
