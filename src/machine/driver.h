/* The NVIDIA driver's library, as drover and its probe both look for it. */
#pragma once

#include "drover/base/text.h"

#define DRIVER_LIBRARY "libcuda.so.1"

/* Whether what dlerror said means that there is no such library, rather than a broken one. */
static inline bool driver_is_missing(const char *message)
{
    return message &&
           string_after(message, DRIVER_LIBRARY ": cannot open shared object file: No such file");
}
