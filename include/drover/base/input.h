/* Text files that people write. */
#pragma once

#include "drover/base/text.h"

/*
 * Reads a file of at most `limit` bytes into `text`, without its BOM. Fails with STATUS_USAGE,
 * naming the file and the cause, if it is unreadable, too large or not UTF-8.
 */
bool input_read(const char *path, size_t limit, Text *text, Error *error);

/* The same for text that is already in memory: steps over a BOM, and refuses NUL and non-UTF-8. */
bool input_accept(const char **text, size_t *length, const char *origin, Error *error);
/* And for text that begins on that line of its origin. */
bool input_accept_from(const char **text, size_t *length, const char *origin, int line,
                       Error *error);

/* 0 if the text does not begin with one. */
size_t input_bom_length(const char *text, size_t length);
