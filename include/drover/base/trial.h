/* For library calls that some inputs crash, or keep busy for hours. */
#pragma once

#include "drover/base/quantity.h"

typedef enum { TRIAL_PASSED, TRIAL_FAILED, TRIAL_NOT_STARTED /* with errno set */ } TrialResult;

/* Whether `attempt` returns within that much CPU time. It runs in a child, which is waited for. */
TrialResult trial_run(void (*attempt)(const char *input), const char *input, Millis cpu_time);
