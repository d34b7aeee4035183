/* Joins what CUDA and NVML say into the GPUs of a machine. */
#pragma once

#include "drover/machine/machine.h"

/* Sets the GPUs, hidden GPUs, notes and driver state. Forks, and blocks while the driver does. */
void survey_gpus(Machine *machine);
