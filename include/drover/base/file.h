/* Whole files and descriptors. */
#pragma once

#include "drover/base/text.h"

#define AUTO_CLOSE __attribute__((cleanup(file_close)))

/* Closes a descriptor unless it is negative, and sets it to -1. Keeps errno. */
void file_close(int *descriptor);

/* Append all that is left to `text`. False with errno set; EFBIG past `limit` bytes. */
bool file_read_descriptor(int descriptor, size_t limit, Text *text);
bool file_read(const char *path, size_t limit, Text *text);

/* Writes all of it to a blocking descriptor. False with errno set. */
bool file_write_all(int descriptor, const void *bytes, size_t length);
