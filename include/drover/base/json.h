/* The one reader of JSON input, and helpers for writing JSON. */
#pragma once

#include <cjson/cJSON.h>

#include "drover/base/text.h"

#define AUTO_JSON __attribute__((cleanup(json_free_at)))

void json_free_at(cJSON **json);

/*
 * Accepts comments, trailing commas, a BOM, CRLF and bare integer keys; refuses what cJSON would
 * misread. On failure returns NULL with STATUS_USAGE and "ORIGIN:LINE: cause and fix".
 */
cJSON *json_parse(const char *text, size_t length, const char *origin, Error *error);
/* The same for text that begins on that line of its origin. */
cJSON *json_parse_from(const char *text, size_t length, const char *origin, int line, Error *error);
/* The line on which a value from json_parse stands. It takes the place of `valueint`. */
int json_line(const cJSON *value);
/*
 * A string's text, a number as it was typed (1.10, 027), or "true" or "false". NULL for null, an
 * array, an object or no value at all.
 */
const char *json_text(const cJSON *value);

/* Appends the bytes as a quoted JSON string. Invalid UTF-8 becomes U+FFFD. */
void json_write_string(Text *out, const char *bytes, size_t length);
