/* Building and comparing strings. */
#pragma once

#include <stdarg.h>

#include "drover/base/list.h"

/* Bytes on the heap, followed by a NUL. A zeroed Text is empty. */
typedef struct {
    char *bytes;
    size_t length;
    size_t capacity;
} Text;

/* Takes a terminal's cursor to the start of its line, and empties that. */
#define CLEAR_LINE "\r\033[K"

#define AUTO_TEXT __attribute__((cleanup(text_free)))

/* Makes room for `length` more bytes and returns where they go. */
char *text_reserve(Text *text, size_t length);
void text_append(Text *text, const char *bytes, size_t length);
void text_add(Text *text, const char *string);
void text_format(Text *text, const char *format, ...) PRINTF_LIKE(2);
void text_format_list(Text *text, const char *format, va_list arguments);
/* Ascending numbers as the kernel lists CPUs: "0-3,8". */
void text_add_ranges(Text *text, IntList numbers);
void text_truncate(Text *text, size_t length);
const char *text_string(const Text *text); /* "" while empty */
void text_free(Text *text);

bool string_equal(const char *left, const char *right); /* NULL equals only NULL */
/* What follows `prefix` in `string`, or NULL if it does not start so. */
const char *string_after(const char *string, const char *prefix);
/* Copies of the pieces between any of `separators`, the empty ones too. */
StringList string_split(Arena *arena, const char *string, const char *separators);
/* "" for 1, else "s". */
const char *string_plural(int64_t count);
