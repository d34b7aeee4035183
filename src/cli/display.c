#include "display.h"

#include <locale.h>
#include <string.h>
#include <wchar.h>

typedef struct {
    size_t length; /* in bytes; at least 1 */
    int width;     /* negative if it cannot be shown */
} Character;

/* These are invisible, and reorder the text that follows them on the line. */
static bool changes_direction(wchar_t wide)
{
    return (wide >= 0x202a && wide <= 0x202e) || (wide >= 0x2066 && wide <= 0x2069);
}

static Character next_character(const char *bytes, size_t length)
{
    unsigned char first = (unsigned char)bytes[0];
    if (first < 0x80)
        return (Character){1, first >= ' ' && first != 0x7f ? 1 : -1};

    /* drover's text is UTF-8 whatever the user's locale, which nothing else should follow. */
    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    locale_t usual = uselocale(utf8);
    wchar_t wide = 0;
    size_t taken = mbrtowc(&wide, bytes, length, &(mbstate_t){0});
    Character character = {1, -1};
    if (taken <= length)
        character = (Character){taken, changes_direction(wide) ? -1 : wcwidth(wide)};
    uselocale(usual);
    return character;
}

static void spell_out(Text *out, char byte)
{
    if (byte == '\t')
        text_add(out, " ");
    else if (byte == '\n')
        text_add(out, "\\n");
    else if (byte == '\r')
        text_add(out, "\\r");
    else
        text_format(out, "\\x%02x", (unsigned char)byte);
}

void display_clean(Text *out, const char *bytes, size_t length)
{
    size_t copied = 0;
    for (size_t at = 0; at < length;) {
        Character character = next_character(bytes + at, length - at);
        if (character.width >= 0) {
            at += character.length;
            continue;
        }
        text_append(out, bytes + copied, at - copied);
        spell_out(out, bytes[at]);
        copied = ++at;
    }
    text_append(out, bytes + copied, length - copied);
}

void display_clean_lines(Text *out, const char *lines)
{
    do {
        size_t length = strcspn(lines, "\n");
        display_clean(out, lines, length);
        text_add(out, "\n");
        lines += length + (lines[length] == '\n');
    } while (*lines);
}

/* Measures up to `most` columns, and returns where it stopped. */
static const char *measure(const char *clean, int most, int *width)
{
    for (*width = 0; *clean;) {
        Character character = next_character(clean, strnlen(clean, 4));
        int more = character.width < 0 ? 1 : character.width;
        if (more > most - *width)
            break;
        *width += more;
        clean += character.length;
    }
    return clean;
}

int display_width(const char *clean)
{
    int width;
    measure(clean, INT32_MAX, &width);
    return width;
}

size_t display_fit(const char *clean, int columns)
{
    int width;
    return (size_t)(measure(clean, columns, &width) - clean);
}

const char *display_quote(Arena *arena, const char *word)
{
    if (*word && !strpbrk(word, " \t\n!\"#$&'()*;<>?[\\]`{|}~"))
        return word;
    AUTO_TEXT Text quoted = {0};
    text_add(&quoted, "'");
    for (; *word; word++)
        if (*word == '\'')
            text_add(&quoted, "'\\''");
        else
            text_append(&quoted, word, 1);
    text_add(&quoted, "'");
    return arena_copy_string(arena, quoted.bytes);
}
