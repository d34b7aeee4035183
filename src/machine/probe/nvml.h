/* What NVML, the library behind nvidia-smi, knows. It ignores CUDA_VISIBLE_DEVICES. */
#pragma once

#include "device.h"

/* Every card by its number, a split one followed by its instances. Empty without a working NVML. */
DeviceList nvml_list(Arena *arena);
