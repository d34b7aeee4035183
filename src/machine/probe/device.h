/* A card or a MIG instance, as CUDA or NVML reports it. */
#pragma once

#include "drover/base/list.h"
#include "drover/base/quantity.h"

/* Holds no pointers, so that it can pass between processes. Strings are "" if unknown. */
typedef struct {
    int index;   /* nvidia-smi's number; an instance has its card's */
    int ordinal; /* its place among all of CUDA's devices in PCI order, or -1 */
    char uuid[96], name[256], pci[32];
    char fault[96]; /* why it cannot be used: "is lost" */
    Bytes memory;
    bool instance; /* of MIG */
    bool split;    /* a card in MIG mode, usable only through its instances */
    bool exclusive, busy;
} Device;

typedef LIST(Device) DeviceList;

enum { COMPUTE_MODE_PROHIBITED = 2, COMPUTE_MODE_EXCLUSIVE = 3 };

/* CUDA and NVML number the modes alike. */
void device_set_compute_mode(Device *device, int mode);
void device_set_fault(Device *device, const char *format, ...) PRINTF_LIKE(2);
/* By UUID or, where one of the two has none, by PCI address. */
bool device_same(const Device *left, const Device *right);
/* Its NUMA node, or -1. */
int device_node(const Device *device);
