#include "device.h"

#include <stdio.h>

#include "drover/base/file.h"

void device_set_compute_mode(Device *device, int mode)
{
    device->exclusive = mode == COMPUTE_MODE_EXCLUSIVE;
    if (mode == COMPUTE_MODE_PROHIBITED)
        device_set_fault(device, "has the compute mode \"prohibited\"; `nvidia-smi -c 0` lifts it");
}

void device_set_fault(Device *device, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(device->fault, sizeof device->fault, format, arguments);
    va_end(arguments);
}

bool device_same(const Device *left, const Device *right)
{
    if (*left->uuid && *right->uuid)
        return string_equal(left->uuid, right->uuid);
    return *left->pci && string_equal(left->pci, right->pci);
}

int device_node(const Device *device)
{
    AUTO_FREE char *path = memory_format("/sys/bus/pci/devices/%s/numa_node", device->pci);
    AUTO_TEXT Text text = {0};
    if (!file_read(path, sizeof "-2147483648\n", &text) || text.length == 0)
        return -1;
    return (int)strtol(text.bytes, NULL, 10);
}
