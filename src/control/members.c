#include "members.h"

#include <string.h>

#include "drover/base/json.h"

/* printf would take most of the time that a large plan needs. */
void add_number(Text *out, int64_t number)
{
    char digits[24];
    char *end = digits + sizeof digits, *first = end;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do
        *--first = (char)('0' + rest % 10);
    while ((rest /= 10) > 0);
    if (number < 0)
        *--first = '-';
    text_append(out, first, (size_t)(end - first));
}

void add_string(Text *out, const char *string)
{
    json_write_string(out, string, strlen(string));
}

void add_separator(Text *out)
{
    if (out->length > 0 && !strchr("[{ ", out->bytes[out->length - 1]))
        text_append(out, ", ", 2);
}

void add_key(Text *out, const char *key)
{
    add_separator(out);
    text_append(out, "\"", 1);
    text_add(out, key);
    text_append(out, "\": ", 3);
}

void member_number(Text *out, const char *key, int64_t number)
{
    add_key(out, key);
    add_number(out, number);
}

void member_string(Text *out, const char *key, const char *string)
{
    add_key(out, key);
    add_string(out, string);
}

void member_literal(Text *out, const char *key, const char *literal)
{
    add_key(out, key);
    text_add(out, literal);
}

void member_size(Text *out, const char *key, Bytes size)
{
    if (size > 0)
        member_number(out, key, size);
    else
        member_literal(out, key, "null");
}

void member_strings(Text *out, const char *key, StringList strings)
{
    member_literal(out, key, "[");
    LIST_EACH(string, strings) {
        add_separator(out);
        add_string(out, *string);
    }
    text_add(out, "]");
}

void add_numbers(Text *out, IntList numbers)
{
    text_add(out, "[");
    for (int at = 0; at < numbers.count; at++) {
        text_append(out, ",", at > 0);
        add_number(out, numbers.items[at]);
    }
    text_add(out, "]");
}

void open_element(Text *out, bool first)
{
    text_add(out, first ? "\n  {" : ",\n  {");
}
