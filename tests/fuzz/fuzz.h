/* What the fuzz targets share. */
#pragma once

#include <string.h>

#include "drover/base/text.h"
#include "drover/machine/machine.h"

/* A property that must hold for every input. */
#define REQUIRE(property) ((property) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #property))

/* The name under which targets hand their input to a parser. */
#define ORIGIN "input"

typedef struct {
    const char *bytes; /* without a NUL after them, so that reading past the end is caught */
    size_t length;
    const char *string; /* the same, up to its first NUL */
    Arena *arena;       /* released after this input */
} Sample;

/* Each target defines this. */
void fuzz_check(Sample sample);

_Noreturn void fuzz_fail(const char *file, int line, const char *property);
/* A refusal is bad usage, and its message begins with `place`. */
void fuzz_check_refusal(const Error *error, const char *place);
/* The sample as Notepad would save it, with a BOM and CRLF. NULL if it has either, or a NUL. */
const char *fuzz_save_on_windows(Sample sample);
/* Makes the open file hold just these bytes. */
void fuzz_fill_file(int file, const char *bytes, size_t length);
/* An empty machine that lasts as long as `arena`. */
Machine *fuzz_new_machine(Arena *arena);
