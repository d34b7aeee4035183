/* A stand-in libnvidia-ml.so.1; see standin.h. */
#include <stdio.h>
#include <string.h>

#include "standin.h"

enum { INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6, INSUFFICIENT_SIZE = 7, LOST = 15 };

typedef struct {
    char short_address[16];
    unsigned domain, bus, device, device_id, subsystem_id;
    char address[32];
} PciInfo;

typedef struct {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance, compute_instance;
} ProcessInfo;

typedef struct {
    unsigned pid;
    unsigned long long time;
    unsigned compute, memory, encoder, decoder;
} UtilizationSample;

static StandinDevice *handle(int card, int instance)
{
    static StandinDevice handles[STANDIN_MOST_CARDS][STANDIN_MOST_INSTANCES + 1];
    handles[card][instance] = (StandinDevice){card, instance};
    return &handles[card][instance];
}

int nvmlInit_v2(void)
{
    standin_load();
    return standin.nvml_init;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    *count = standin.count;
    return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, StandinDevice **device)
{
    if (index >= (unsigned)standin.count)
        return INVALID_ARGUMENT;
    const StandinCard *card = &standin.cards[index];
    if (card->lost || card->gap || card->broken)
        return LOST;
    *device = handle((int)index, 0);
    return 0;
}

int nvmlDeviceGetHandleByUUID(const char *wanted, StandinDevice **device)
{
    for (int card = 0; card < standin.count; card++)
        for (int instance = 0; instance <= standin.cards[card].mig; instance++) {
            char uuid[STANDIN_UUID_SIZE];
            *device = handle(card, instance);
            standin_uuid(**device, uuid, sizeof uuid);
            if (strcmp(uuid, wanted) == 0)
                return standin.cards[card].lost ? LOST : 0;
        }
    return NOT_FOUND;
}

int nvmlDeviceGetUUID(const StandinDevice *device, char *uuid, unsigned size)
{
    standin_uuid(*device, uuid, size);
    return 0;
}

int nvmlDeviceGetName(const StandinDevice *device, char *name, unsigned size)
{
    standin_name(*device, name, size);
    return 0;
}

int nvmlDeviceGetPciInfo_v3(const StandinDevice *device, PciInfo *pci)
{
    *pci = (PciInfo){.domain = 0xd0, .bus = 0x10 + device->card};
    snprintf(pci->address, sizeof pci->address, "%08X:%02X:00.0", pci->domain, pci->bus);
    return 0;
}

/* Total, free and used. */
int nvmlDeviceGetMemoryInfo(const StandinDevice *device, unsigned long long memory[3])
{
    memory[0] = standin_memory(*device);
    memory[2] = (unsigned long long)standin.cards[device->card].used << 20;
    memory[1] = memory[0] - memory[2];
    return memory[0] ? 0 : NOT_SUPPORTED;
}

int nvmlDeviceGetComputeRunningProcesses_v3(const StandinDevice *device, unsigned *count,
                                            ProcessInfo *processes)
{
    const StandinCard *card = &standin.cards[device->card];
    unsigned room = *count;
    *count = card->processes + (card->pid > 0);
    if (*count > room)
        return INSUFFICIENT_SIZE;
    /* No process has a pid that high. */
    for (unsigned i = 0; i < *count; i++)
        processes[i] = (ProcessInfo){.pid = (1U << 30) + i};
    if (card->pid)
        processes[0] =
            (ProcessInfo){.pid = card->pid, .memory = (unsigned long long)card->used << 20};
    return 0;
}

int nvmlDeviceGetProcessUtilization(const StandinDevice *device, UtilizationSample *samples,
                                    unsigned *count, unsigned long long since)
{
    const StandinCard *card = &standin.cards[device->card];
    if (card->mig)
        return NOT_SUPPORTED;
    if (!card->load)
        return NOT_FOUND;
    unsigned room = *count;
    *count = 1;
    if (room == 0)
        return INSUFFICIENT_SIZE;
    samples[0] = (UtilizationSample){.pid = card->pid, .time = since + 1, .compute = card->load};
    return 0;
}

int nvmlDeviceGetMigMode(const StandinDevice *device, unsigned *current, unsigned *pending)
{
    *current = *pending = standin.cards[device->card].mig > 0;
    return *current ? 0 : NOT_SUPPORTED;
}

int nvmlDeviceGetMaxMigDeviceCount(const StandinDevice *device, unsigned *count)
{
    *count = standin.cards[device->card].mig ? STANDIN_MOST_INSTANCES : 0;
    return 0;
}

int nvmlDeviceGetMigDeviceHandleByIndex(const StandinDevice *device, unsigned index,
                                        StandinDevice **instance)
{
    if (index >= (unsigned)standin.cards[device->card].mig)
        return NOT_FOUND;
    *instance = handle(device->card, (int)index + 1);
    return 0;
}
