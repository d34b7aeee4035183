/* The one reader of JSON input, and helpers for writing JSON. */
#pragma once

#include <cjson/cJSON.h>

#include "drover/base/quantity.h"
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

/* JSON written straight into a Text. Keys are not escaped; they bring the comma that they need. */
void json_add_number(Text *out, int64_t number);
void json_add_numbers(Text *out, IntList numbers);
void json_add_string(Text *out, const char *string);
/* A comma, unless this is the first thing in its array or object. */
void json_add_separator(Text *out);
void json_add_key(Text *out, const char *key);
/* Begins an array's object on a line of its own. */
void json_open_element(Text *out, bool first);

void json_member_literal(Text *out, const char *key, const char *literal);
void json_member_bool(Text *out, const char *key, bool value);
void json_member_number(Text *out, const char *key, int64_t number);
void json_member_string(Text *out, const char *key, const char *string);
void json_member_strings(Text *out, const char *key, StringList strings);
/* These write null for a number that is not `known`, and for a size of 0. */
void json_member_number_if(Text *out, const char *key, bool known, int64_t number);
void json_member_size(Text *out, const char *key, Bytes size);
