#pragma once

#include <stddef.h>

#define VARIABLE_NAME_RULE "a variable's name is letters, digits and _, with no digit first"

/* The length of the variable name that `text` starts with; 0 if none. Dots and dashes may follow
 * the first character, since some programs read such names. */
size_t variable_name_length(const char *text);
