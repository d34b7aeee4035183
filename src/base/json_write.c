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
