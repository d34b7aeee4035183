/* Work that may block, done off the loop. libuv's own pool aborts if it cannot start a thread. */
#pragma once

#include <uv.h>

typedef void ChoreStep(void *context);

/*
 * Calls `work` on a thread of its own, or at once if there is none to be had, and then `done` from
 * the loop, which runs on until then.
 */
void chore_start(uv_loop_t *loop, ChoreStep *work, ChoreStep *done, void *context);
