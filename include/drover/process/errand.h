/* A short-lived program whose answer drover waits for: a probe, a check, a strategy. */
#pragma once

#include "drover/process/spawner.h"

typedef struct Errand Errand;

typedef struct {
    ProcessEnd end;
    bool timed_out;
    bool overflowed;     /* it wrote more than LIMIT_FILE_SIZE to stdout, and was killed */
    Text output, errors; /* stdout, and the end of stderr; freed after the callback */
} ErrandResult;

typedef void ErrandDone(void *context, const ErrandResult *result);

/*
 * Runs `launch` with `input` (or NULL) as its standard input. At the timeout its tree is killed
 * and `done` is called without waiting for that. `done` is called from the loop, exactly once
 * unless cancelled, and the Errand is then freed.
 */
Errand *errand_start(uv_loop_t *loop, Spawner *spawner, Launch launch, const char *input,
                     Millis timeout, ErrandDone *done, void *context);
void errand_cancel(Errand *errand);
