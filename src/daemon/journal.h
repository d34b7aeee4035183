/* The record of a batch's jobs that have exited 0. docs/batch.md has the format. */
#pragma once

#include <uv.h>

#include "drover/config/config.h"

typedef struct Journal Journal;

/* Locks it, reads it and mends a torn end. NULL with the cause; other files are left alone. */
Journal *journal_open(uv_loop_t *loop, const char *path, Error *error);
/* Syncs what is not yet on the disk, and frees it. False if any record may have been lost. */
bool journal_close(Journal *journal, Error *error);

/* Called for each job in the list's order: sets its occurrence, and says whether it is recorded. */
bool journal_has(Journal *journal, Job *job);
/* Written at once, and synced off the loop. False if this record or an earlier one failed. */
bool journal_add(Journal *journal, const Job *job);
