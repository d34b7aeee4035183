/*
 * The whole terminal, for a view that is redrawn. It is given back however drover ends or is
 * suspended; Ctrl-C ends the program with STATUS_FINE.
 */
#pragma once

#include "drover/base/quantity.h"
#include "view.h"

typedef enum {
    KEY_NONE, /* the time is up, or the screen has to be drawn again */
    KEY_QUIT,
    KEY_UP,
    KEY_DOWN,
    KEY_PAGE_UP,
    KEY_PAGE_DOWN,
    KEY_HOME,
    KEY_END,
} Key;

/* Standard output must be a terminal: see view_can_redraw. */
void screen_open(void);
void screen_close(void);

int screen_rows(void);
/* Replaces what the screen shows with as many of the view's lines as fit. */
void screen_show(const View *view);
/* Waits for a key, at most that long. */
Key screen_wait(Millis time);
