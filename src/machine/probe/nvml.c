#include "nvml.h"

#include <dlfcn.h>
#include <stdio.h>

#include "drover/base/limits.h"

enum {
    NVML_NO_PERMISSION = 4,
    NVML_INSUFFICIENT_SIZE = 7,
    NVML_FUNCTION_NOT_FOUND = 13,
    NVML_LOST = 15,
    NVML_RESET_REQUIRED = 16,
};

typedef void *Handle;

typedef struct {
    char short_address[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char address[32];
} PciInfo;

typedef struct {
    unsigned long long total, free, used;
} MemoryInfo;

static struct {
    int (*init)(void);
    int (*count)(unsigned *count);
    int (*card)(unsigned index, Handle *card);
    int (*uuid)(Handle device, char *uuid, unsigned size);
    int (*name)(Handle device, char *name, unsigned size);
    int (*pci)(Handle device, PciInfo *pci);
    int (*memory)(Handle device, MemoryInfo *memory);
    int (*compute_mode)(Handle device, int *mode);
    int (*processes)(Handle device, unsigned *count, void *processes);
    int (*mig_mode)(Handle card, unsigned *current, unsigned *pending);
    int (*most_instances)(Handle card, unsigned *count);
    int (*instance)(Handle card, unsigned index, Handle *instance);
} nvml;

/* Drivers differ in what they export, so every function is optional. */
#define CALL(function, ...) (nvml.function ? nvml.function(__VA_ARGS__) : NVML_FUNCTION_NOT_FOUND)

/* Only for functions whose versions agree in all that is used here. */
static void *newest(void *library, const char *name)
{
    void *function = NULL;
    for (int version = 3; version > 1 && !function; version--) {
        AUTO_FREE char *versioned = memory_format("%s_v%d", name, version);
        function = dlsym(library, versioned);
    }
    return function ? function : dlsym(library, name);
}

static bool load(void)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    if (!library)
        return false;
    nvml.init = newest(library, "nvmlInit");
    nvml.count = newest(library, "nvmlDeviceGetCount");
    nvml.card = newest(library, "nvmlDeviceGetHandleByIndex");
    nvml.pci = newest(library, "nvmlDeviceGetPciInfo");
    nvml.processes = newest(library, "nvmlDeviceGetComputeRunningProcesses");
    nvml.uuid = dlsym(library, "nvmlDeviceGetUUID");
    nvml.name = dlsym(library, "nvmlDeviceGetName");
    nvml.memory = dlsym(library, "nvmlDeviceGetMemoryInfo");
    nvml.compute_mode = dlsym(library, "nvmlDeviceGetComputeMode");
    nvml.mig_mode = dlsym(library, "nvmlDeviceGetMigMode");
    nvml.most_instances = dlsym(library, "nvmlDeviceGetMaxMigDeviceCount");
    nvml.instance = dlsym(library, "nvmlDeviceGetMigDeviceHandleByIndex");
    return nvml.card && CALL(init) == 0;
}

/* Whether a query worked. A card can turn out to be lost at any of them. */
static bool answered(Device *device, int status)
{
    if (status == NVML_LOST)
        device_set_fault(device, "is lost: it has fallen off the bus; reset it or reboot");
    if (status == NVML_RESET_REQUIRED)
        device_set_fault(device, "needs a reset; run `nvidia-smi --gpu-reset`");
    return status == 0;
}

/* A container may hide other programs, but not their memory. An idle driver keeps a little. */
static bool holds_a_program(MemoryInfo memory)
{
    return memory.used > 256 * MEBIBYTE + memory.total / 32;
}

static void read_device(Device *device, Handle handle)
{
    answered(device, CALL(uuid, handle, device->uuid, sizeof device->uuid - 1));
    answered(device, CALL(name, handle, device->name, sizeof device->name - 1));
    MemoryInfo memory = {0};
    if (answered(device, CALL(memory, handle, &memory))) {
        device->memory = (Bytes)memory.total;
        device->busy = holds_a_program(memory);
    }
    unsigned count = 0;
    int status = CALL(processes, handle, &count, NULL);
    device->busy |= status == NVML_INSUFFICIENT_SIZE || (status == 0 && count > 0);
}

static void read_card(Device *card, Handle handle)
{
    int mode = 0;
    if (answered(card, CALL(compute_mode, handle, &mode)))
        device_set_compute_mode(card, mode);
    read_device(card, handle);
    PciInfo pci = {0};
    if (answered(card, CALL(pci, handle, &pci)))
        snprintf(card->pci, sizeof card->pci, "%04x:%02x:%02x.0", pci.domain, pci.bus, pci.device);
    unsigned current = 0, pending = 0;
    card->split = answered(card, CALL(mig_mode, handle, &current, &pending)) && current;
}

static void add_split_card(Arena *arena, DeviceList *devices, Device card, Handle handle)
{
    int place = devices->count;
    LIST_PUSH(arena, devices, card);
    unsigned most = 0;
    if (CALL(most_instances, handle, &most) != 0)
        most = 0;
    for (unsigned i = 0; i < most && i < LIMIT_GPUS; i++) {
        Handle part = NULL;
        if (CALL(instance, handle, i, &part) != 0)
            continue;
        Device instance = {.index = card.index, .ordinal = -1, .instance = true};
        snprintf(instance.pci, sizeof instance.pci, "%s", card.pci);
        snprintf(instance.name, sizeof instance.name, "%s", card.name);
        read_device(&instance, part);
        if (*instance.uuid)
            LIST_PUSH(arena, devices, instance);
    }
    if (devices->count == place + 1)
        device_set_fault(&devices->items[place],
                         "is in MIG mode without instances; create some with `nvidia-smi mig`");
}

DeviceList nvml_list(Arena *arena)
{
    DeviceList devices = {0};
    unsigned count = 0;
    if (!load() || CALL(count, &count) != 0)
        return devices;
    for (unsigned i = 0, number = 0; i < count && i < LIMIT_GPUS; i++) {
        Handle handle = NULL;
        int status = nvml.card(i, &handle);
        if (status == NVML_NO_PERMISSION) /* another job's card, which nvidia-smi leaves out too */
            continue;
        Device card = {.index = (int)number++, .ordinal = -1};
        if (answered(&card, status))
            read_card(&card, handle);
        else if (!*card.fault)
            device_set_fault(&card, "does not answer (NVML error %d); see `dmesg`", status);
        if (card.split && !*card.fault)
            add_split_card(arena, &devices, card, handle);
        else
            LIST_PUSH(arena, &devices, card);
    }
    return devices;
}
