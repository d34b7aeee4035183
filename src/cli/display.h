/* Text as a terminal shows it. Whatever users or workers wrote goes through display_clean first. */
#pragma once

#include "drover/base/text.h"

/*
 * Appends the bytes as valid UTF-8 that can neither move the cursor nor change the terminal:
 * a tab becomes a space, other control characters and broken UTF-8 are spelled out ("\x1b").
 */
void display_clean(Text *out, const char *bytes, size_t length);
/* The same for each line of a string. Every line ends in a newline, the last too. */
void display_clean_lines(Text *out, const char *lines);

/* How many columns a clean string takes. */
int display_width(const char *clean);
/* How many bytes from the start of a clean string fit in `columns`, in whole characters. */
size_t display_fit(const char *clean, int columns);

/* The word as it would be typed in a shell: in single quotes if it needs any. Not yet clean. */
const char *display_quote(Arena *arena, const char *word);
