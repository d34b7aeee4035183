/* Where a Machine comes from. */
#pragma once

#include "drover/machine/machine.h"

/* The helper program that asks the driver. It takes no arguments and answers on stdout. */
#define GPU_PROBE_PROGRAM "drover-gpu-probe"

/* This machine's CPUs and memory; its driver is DRIVER_NOT_ASKED. NULL with the cause. */
Machine *machine_discover(Error *error);

/* Whether there is no driver to ask. Good only once: the loader remembers folders it has missed. */
bool machine_lacks_driver(void);

/* Sets the GPUs, notes and driver state from all that the helper wrote. */
void machine_add_gpus(Machine *machine, const char *answer, size_t length);

/* From `machine --json`, its short form or lstopo XML. NULL with STATUS_USAGE. */
Machine *machine_read(const char *path, Error *error);
