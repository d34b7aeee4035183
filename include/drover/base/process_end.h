/* How a process ended, or why it never began. */
#pragma once

#include "drover/base/text.h"

typedef enum {
    STAGE_NONE, /* it ran */
    STAGE_FORK,
    STAGE_DESCRIPTORS,
    STAGE_CGROUP,
    STAGE_AFFINITY,
    STAGE_NICE,
    STAGE_RLIMITS,
    STAGE_USER,
    STAGE_DIRECTORY,
    STAGE_EXEC,
} LaunchStage;

typedef struct {
    LaunchStage failed_at;
    int cause;  /* errno, with `failed_at` */
    int code;   /* the exit code, unless there is a signal */
    int signal; /* or 0 */
} ProcessEnd;

/* As a shell would: the code, 128 + signal, 127 if not found, 126 if not executable. */
int process_end_status(ProcessEnd end);
/* "exited with code 7", "was ended by signal KILL (Killed)", "could not be executed: ...". */
void process_end_describe(ProcessEnd end, Text *out);
