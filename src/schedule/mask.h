/* A CUDA_VISIBLE_DEVICES that the user configured, read as CUDA will read it. */
#pragma once

#include "usable.h"

#define MASK_VARIABLE "CUDA_VISIBLE_DEVICES"

typedef struct {
    const char *text;       /* NULL: none is configured */
    IntList cards;          /* the usable ones, in its order */
    GpuReferences withheld; /* those that drover may not use */
    const char *unknown;    /* the entry that names no card and so ends the list, or NULL */
} Mask;

Mask mask_parse(Arena *arena, const Usable *usable, const char *text);
/* Whether the text, which may be NULL, asks for any card at all. */
bool mask_names_cards(const char *text);
