#include "view.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "display.h"
#include "drover/base/quantity.h"

enum { USUAL_COLUMNS = 80, LEAST_COLUMNS = 20, UNLIMITED_WRAP = 100 };

static const char *const style_codes[] = {
    [STYLE_BOLD] = "1",     [STYLE_DIM] = "2",  [STYLE_GOOD] = "32",
    [STYLE_WARNING] = "33", [STYLE_BAD] = "31", [STYLE_ACCENT] = "36",
};

static int columns_of(int descriptor)
{
    struct winsize size = {0};
    bool terminal = ioctl(descriptor, TIOCGWINSZ, &size) == 0;
    int64_t columns = size.ws_col;
    const char *stated = getenv("COLUMNS");
    Error ignored;
    if (columns == 0 && !(stated && quantity_parse_integer(stated, 1, 65535, &columns, &ignored)))
        return terminal ? USUAL_COLUMNS : 0;
    return columns < LEAST_COLUMNS ? LEAST_COLUMNS : (int)columns;
}

bool view_can_redraw(FILE *out)
{
    return isatty(fileno(out)) && !string_equal(getenv("TERM"), "dumb");
}

View view_for(FILE *out)
{
    const char *no_colour = getenv("NO_COLOR");
    return (View){.columns = columns_of(fileno(out)),
                  .colour = view_can_redraw(out) && !(no_colour && *no_colour)};
}

void view_free(View *view)
{
    text_free(&view->text);
}

void view_print(View *view, FILE *out)
{
    fwrite(text_string(&view->text), 1, view->text.length, out);
    fflush(out);
    text_truncate(&view->text, 0);
}

void view_add(View *view, Style style, const char *clean, size_t length)
{
    bool styled = view->colour && style != STYLE_PLAIN && length > 0;
    if (styled)
        text_format(&view->text, "\033[%sm", style_codes[style]);
    text_append(&view->text, clean, length);
    if (styled)
        text_add(&view->text, "\033[0m");
}

void view_pad(View *view, int columns)
{
    text_format(&view->text, "%*s", columns > 0 ? columns : 0, "");
}

void view_end_line(View *view)
{
    Text *text = &view->text;
    while (text->length > 0 && text->bytes[text->length - 1] == ' ')
        text->length--;
    text_add(text, "\n");
}

void view_add_cut(View *view, Style style, const char *clean, int columns)
{
    size_t length = display_fit(clean, columns);
    if (clean[length] == '\0') {
        view_add(view, style, clean, length);
        return;
    }
    AUTO_TEXT Text cut = {0};
    text_append(&cut, clean, display_fit(clean, columns - 1));
    text_add(&cut, "…");
    view_add(view, style, cut.bytes, cut.length);
    view_pad(view, columns - display_width(cut.bytes));
}

void view_line(View *view, Style style, const char *format, ...)
{
    AUTO_TEXT Text raw = {0}, clean = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&raw, format, arguments);
    va_end(arguments);
    display_clean(&clean, text_string(&raw), raw.length);
    view_add_cut(view, style, text_string(&clean), view->columns ? view->columns : INT32_MAX);
    view_end_line(view);
}

typedef struct {
    View *view;
    Style style;
    int indent, limit, column;
} Wrapping;

static void wrap_line(Wrapping *wrapping)
{
    view_end_line(wrapping->view);
    view_pad(wrapping->view, wrapping->indent);
    wrapping->column = wrapping->indent;
}

static void wrap_word(Wrapping *wrapping, const char *clean)
{
    View *view = wrapping->view;
    int width = display_width(clean);
    if (wrapping->column > wrapping->indent && wrapping->column + width > wrapping->limit)
        wrap_line(wrapping);
    /* A word that is longer than a line is broken, unless the view has no limit. */
    while (view->columns > 0) {
        size_t length = display_fit(clean, view->columns - wrapping->column);
        if (clean[length] == '\0')
            break;
        view_add(view, wrapping->style, clean, length);
        wrap_line(wrapping);
        clean += length;
    }
    view_add(view, wrapping->style, clean, strlen(clean));
    view_pad(view, 1);
    wrapping->column += display_width(clean) + 1;
}

static void wrap_words(View *view, Style lead_style, const char *lead, Style style,
                       StringList words)
{
    Wrapping wrapping = {view, style, .limit = view->columns ? view->columns : UNLIMITED_WRAP};
    AUTO_TEXT Text clean = {0};
    display_clean(&clean, lead, strlen(lead));
    view_add_cut(view, lead[strspn(lead, " ")] ? lead_style : STYLE_PLAIN, text_string(&clean),
                 wrapping.limit);
    wrapping.column = display_width(text_string(&clean));
    wrapping.indent = wrapping.column <= wrapping.limit / 2 ? wrapping.column : 4;
    LIST_EACH(word, words) {
        text_truncate(&clean, 0);
        display_clean(&clean, *word, strlen(*word));
        wrap_word(&wrapping, text_string(&clean));
    }
    view_end_line(view);
}

void view_words(View *view, const char *lead, Style style, StringList words)
{
    wrap_words(view, STYLE_BOLD, lead, style, words);
}

void view_sentence(View *view, const char *lead, Style style, const char *sentence)
{
    AUTO_ARENA Arena *arena = arena_new();
    view_words(view, lead, style, string_split(arena, sentence, " "));
}

void view_verdict(View *view, Style style, const char *lead, const char *sentence)
{
    AUTO_ARENA Arena *arena = arena_new();
    wrap_words(view, style, lead, STYLE_PLAIN, string_split(arena, sentence, " "));
}

void view_bar(Text *out, double used, double whole, int columns)
{
    double part = whole > 0 && used > 0 ? used / whole : 0;
    int filled = part >= 1 ? columns : (int)(part * columns + 0.5);
    if (part > 0 && filled == 0)
        filled = 1;
    else if (part < 1 && filled == columns)
        filled--;
    for (int column = 0; column < columns; column++)
        text_add(out, column < filled ? "■" : "·");
}

void view_complain(const char *kind, const char *message)
{
    AUTO_TEXT Text text = {0};
    text_format(&text, "drover: %s%s", kind ? kind : "", kind ? ": " : "");
    display_clean_lines(&text, message);
    fflush(stdout);
    fputs(text.bytes, stderr);
}

int view_error(const Error *error)
{
    view_complain(NULL, error->message);
    return error->status;
}
