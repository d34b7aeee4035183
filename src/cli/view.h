/* A page of text for people, made for the terminal, pipe or file that it goes to. */
#pragma once

#include <stdio.h>

#include "drover/base/text.h"

typedef enum {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_GOOD,
    STYLE_WARNING,
    STYLE_BAD,
    STYLE_ACCENT,
} Style;

typedef struct {
    Text text;
    int columns; /* 0: no limit, so nothing is cut or dropped */
    bool colour;
} View;

#define AUTO_VIEW __attribute__((cleanup(view_free)))

/* Whether it is a terminal that takes control sequences. */
bool view_can_redraw(FILE *out);
/* As wide as the terminal, else as $COLUMNS. Colour only on a terminal, and without $NO_COLOR. */
View view_for(FILE *out);
void view_free(View *view);
/* Writes what the view holds and empties it. */
void view_print(View *view, FILE *out);

/* Appends text that is already clean (display.h). */
void view_add(View *view, Style style, const char *clean, size_t length);
/* The same, but if it is wider than `columns` it is cut to that, and ends in an ellipsis. */
void view_add_cut(View *view, Style style, const char *clean, int columns);
void view_pad(View *view, int columns);
void view_end_line(View *view);

/* These clean their text and end the line. This one is cut to the width. */
void view_line(View *view, Style style, const char *format, ...) PRINTF_LIKE(3);
/*
 * `lead` in bold (it may be spaces, or empty), then the words, wrapped between them. Further lines
 * are indented as far as the lead reaches.
 */
void view_words(View *view, const char *lead, Style style, StringList words);
/* The same for a sentence, which may be wrapped at any space. */
void view_sentence(View *view, const char *lead, Style style, const char *sentence);
/* A plain sentence after a lead in that style. */
void view_verdict(View *view, Style style, const char *lead, const char *sentence);

/* A bar of `columns` for `used` out of `whole`. It is empty or full only if that is exact. */
void view_bar(Text *out, double used, double whole, int columns);

/* "drover: KIND: MESSAGE" on stderr, cleaned line by line. `kind` may be NULL. */
void view_complain(const char *kind, const char *message);
/* Complains of the error and returns its status. */
int view_error(const Error *error);
