/* The text of `top`. */
#pragma once

#include "snapshot.h"
#include "view.h"

/* Consecutive entries of a snapshot. */
typedef struct {
    Entry *items;
    int count;
} Window;

/* A heading, and a row with bars for each. */
void top_view_draw_table(View *view, const Snapshot *snapshot, Window window);
/* A blank line and at most `most` lines on trouble, the worst first; nothing if there is none. */
void top_view_draw_notes(View *view, const Snapshot *snapshot, int most);
