/* JSON written straight into a Text. Members bring the comma that they need. */
#pragma once

#include "drover/base/quantity.h"
#include "drover/base/text.h"

void add_number(Text *out, int64_t number);
void add_string(Text *out, const char *string);
/* A comma, unless this is the first thing in its array or object. */
void add_separator(Text *out);
void add_key(Text *out, const char *key);
void member_number(Text *out, const char *key, int64_t number);
void member_string(Text *out, const char *key, const char *string);
void member_literal(Text *out, const char *key, const char *literal);
void member_size(Text *out, const char *key, Bytes size);
void member_strings(Text *out, const char *key, StringList strings);
void add_numbers(Text *out, IntList numbers);
/* Begins an object on a line of its own. */
void open_element(Text *out, bool first);
