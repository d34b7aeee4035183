#include "drover/base/json.h"

#include <string.h>

#include "utf8.h"

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Tests eight bytes at once: a subtraction sets the top bit of a byte that was below it. */
static bool is_plain_ascii(uint64_t word)
{
    uint64_t control = word - EACH_BYTE(' ');
    uint64_t quote = (word ^ EACH_BYTE('"')) - EACH_BYTE(1);
    uint64_t backslash = (word ^ EACH_BYTE('\\')) - EACH_BYTE(1);
    return ((word | control | quote | backslash) & EACH_BYTE(0x80)) == 0;
}

/* The first byte that cannot be copied as it is. */
static const char *skip_plain(const char *at, const char *end)
{
    while (at < end) {
        uint64_t word;
        if (end - at >= (ptrdiff_t)sizeof word) {
            memcpy(&word, at, sizeof word);
            if (is_plain_ascii(word)) {
                at += sizeof word;
                continue;
            }
        }
        size_t width = utf8_width(at, (size_t)(end - at));
        if (width == 0 || (unsigned char)*at < ' ' || *at == '"' || *at == '\\')
            break;
        at += width;
    }
    return at;
}

static void write_escape(Text *out, unsigned char byte)
{
    static const char letters[0x80] = {
        ['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\r'] = 'r', ['\t'] = 't'};
    static const char digits[] = "0123456789abcdef";
    if (byte >= 0x80)
        text_add(out, "\xEF\xBF\xBD");
    else if (letters[byte])
        text_append(out, (char[]){'\\', letters[byte]}, 2);
    else
        text_append(out, (char[]){'\\', 'u', '0', '0', digits[byte >> 4], digits[byte & 15]}, 6);
}

void json_write_string(Text *out, const char *bytes, size_t length)
{
    text_append(out, "\"", 1);
    for (size_t done = 0; done < length; done++) {
        size_t plain = (size_t)(skip_plain(bytes + done, bytes + length) - (bytes + done));
        text_append(out, bytes + done, plain);
        done += plain;
        if (done < length)
            write_escape(out, (unsigned char)bytes[done]);
    }
    text_append(out, "\"", 1);
}

/* printf would take most of the time that a large plan needs. */
void json_add_number(Text *out, int64_t number)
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

void json_add_string(Text *out, const char *string)
{
    json_write_string(out, string, strlen(string));
}

void json_add_separator(Text *out)
{
    if (out->length > 0 && !strchr("[{ ", out->bytes[out->length - 1]))
        text_append(out, ", ", 2);
}

void json_add_key(Text *out, const char *key)
{
    json_add_separator(out);
    text_append(out, "\"", 1);
    text_add(out, key);
    text_append(out, "\": ", 3);
}

void json_member_number(Text *out, const char *key, int64_t number)
{
    json_add_key(out, key);
    json_add_number(out, number);
}

void json_member_string(Text *out, const char *key, const char *string)
{
    json_add_key(out, key);
    json_add_string(out, string);
}

void json_member_literal(Text *out, const char *key, const char *literal)
{
    json_add_key(out, key);
    text_add(out, literal);
}

void json_member_number_if(Text *out, const char *key, bool known, int64_t number)
{
    if (known)
        json_member_number(out, key, number);
    else
        json_member_literal(out, key, "null");
}

void json_member_bool(Text *out, const char *key, bool value)
{
    json_member_literal(out, key, value ? "true" : "false");
}

void json_member_size(Text *out, const char *key, Bytes size)
{
    json_member_number_if(out, key, size > 0, size);
}

void json_member_strings(Text *out, const char *key, StringList strings)
{
    json_member_literal(out, key, "[");
    LIST_EACH(string, strings) {
        json_add_separator(out);
        json_add_string(out, *string);
    }
    text_add(out, "]");
}

void json_add_numbers(Text *out, IntList numbers)
{
    text_add(out, "[");
    for (int at = 0; at < numbers.count; at++) {
        text_append(out, ",", at > 0);
        json_add_number(out, numbers.items[at]);
    }
    text_add(out, "]");
}

void json_open_element(Text *out, bool first)
{
    text_add(out, first ? "\n  {" : ",\n  {");
}
