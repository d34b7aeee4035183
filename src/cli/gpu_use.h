/* What workers use of their cards, from NVML. The library is loaded for the first that has any. */
#pragma once

#include "snapshot.h"

/* What NVML says at one moment. Each card is asked once. */
typedef struct GpuReading GpuReading;

GpuReading *gpu_reading_new(Arena *arena);
/* Sets the entry's use of GPUs and their memory, from the processes of its tree. */
void gpu_reading_measure(GpuReading *reading, Entry *entry, IntList pids);
