/* Where lines end: at LF, CR or CRLF, or between characters after LIMIT_LOG_LINE bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *bytes;
    size_t length;
} Span;

/* Walks over lines. What follows the last ending counts as a line, unless it is empty. */
typedef struct {
    const char *next, *end;
    const char *feed, *carriage; /* the next LF and CR as last looked up, or `end` */
} LineCursor;

LineCursor lines_begin(Span lines);
/* Gives the next line without its ending. False after the last. */
bool lines_next(LineCursor *cursor, Span *line);

size_t lines_count(Span lines);
/* What is left without the first `count` lines. */
Span lines_skip(Span lines, size_t count);
/* The last lines that fit in `size` bytes, or if none does, the end of the last. */
Span lines_tail(Span lines, size_t size);

/* Whether the last byte, of at least one, ends a line. */
bool lines_ended(Span bytes);
/* How many bytes are whole lines, or pieces of a long one. At most LIMIT_LOG_LINE are left. */
size_t lines_complete_length(Span bytes);
