/* Looks at what CUDA offers. cuInit reads its mask once, so each look is a process of its own. */
#pragma once

#include <sys/types.h>

#include "device.h"
#include "drover/base/limits.h"

enum {
    CUDA_STUB_LIBRARY = 34,
    CUDA_NO_DEVICE = 100,
    CUDA_INVALID_DEVICE = 101,
    CUDA_NOT_READY = 802,
    LOOK_CRASHED = -1,
    LOOK_NOT_STARTED = -2,
};

typedef struct {
    pid_t child;
    int status; /* 0, CUDA's error or one of LOOK_* */
    int count;
    Device devices[LIMIT_GPUS]; /* `index` and `ordinal` are their places here */
} Look;

/* False if there is no driver, or with `cause` set if there is one that cannot be loaded. */
bool cuda_load(const char **cause);

/* Start a look: with the inherited variables, or in PCI order with `mask` (NULL for none). */
Look *cuda_look_inherited(void);
Look *cuda_look(const char *mask);
/* Waits for it. After that it stays valid until the program ends. */
void cuda_wait(const Look *look);

/* The cause and fix of a look's failure. */
const char *cuda_explain(Arena *arena, int status);
