/* A thread that writes to one sink, so that the loop never waits for it. Called from the loop. */
#pragma once

#include <uv.h>

#include "drover/base/text.h"
#include "drover/config/config.h"

typedef struct Writer Writer;

/*
 * Writes to `descriptor`, or to log files if that is -1. `label` names the sink in messages. `wake`
 * is sent when there is a complaint, and when an answer of false below may have changed.
 */
Writer *writer_new(int descriptor, const char *label, uv_async_t *wake);
/* Starts its thread, as the first write would. False if there is none to be had. */
bool writer_start(Writer *writer);
/* From here on nothing is written, and `wake` is left alone. */
void writer_shut(Writer *writer);
/* After writer_shut. A thread that is stuck in a write cleans up if it ever returns. */
void writer_free(Writer *writer);

/*
 * Gives the buffer to append whole lines to; for log files, that of the file `name`. writer_commit
 * must follow at once, and returns how much was appended.
 */
Text *writer_begin(Writer *writer, const LogConfig *config, const char *name);
size_t writer_commit(Writer *writer);

/* False while the sink is behind. It still takes more, up to LIMIT_LOG_BACKLOG. */
bool writer_has_room(Writer *writer);
bool writer_is_idle(Writer *writer);
/* Drops all that waits, and all that is yet to come, if nothing was taken since `time` (hrtime). */
void writer_give_up_if_stalled(Writer *writer, uint64_t time);

uint64_t writer_dropped_bytes(Writer *writer);
/* Why output began to be dropped, once for each spell of trouble, or NULL. The caller frees it. */
char *writer_take_complaint(Writer *writer);
