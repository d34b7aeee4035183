/* What the sources of a Machine share. */
#pragma once

#include "drover/machine/machine.h"

/* Of a described machine, node or card: exact as a JSON number, and safe to add up. */
#define MACHINE_MOST_MEMORY (INT64_C(1) << 52)

/* An empty machine in an arena of its own. */
Machine *machine_new(void);
/* The sum over its nodes. */
Bytes machine_node_memory(const Machine *machine);
/* Orders nodes by id, and GPUs by index and then as they were added. */
void machine_sort(Machine *machine);

/* These fill an empty machine from a file's text, or fail with "PATH: cause and fix". */
bool machine_fill_from_json(Machine *machine, const char *text, size_t length, const char *path,
                            Error *error);
bool machine_fill_from_xml(Machine *machine, const char *text, const char *path, Error *error);
