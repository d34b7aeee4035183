/* A batch's list of jobs. */
#pragma once

#include "drover/config/config.h"

typedef struct {
    Arena *arena;       /* holds the jobs' texts and settings */
    const char *origin; /* what messages call the list */
    int lines;          /* read so far */
} JobReader;

/*
 * Appends the jobs of whole lines to `jobs`, whose items are on the heap. At a malformed line it
 * fails with STATUS_USAGE and "ORIGIN:LINE: cause"; the jobs before that line have been appended.
 */
bool jobs_parse(JobReader *reader, const char *text, size_t length, JobList *jobs, Error *error);
