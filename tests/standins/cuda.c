/* A stand-in libcuda.so.1; see standin.h. */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "standin.h"

enum { NO_DEVICE = 100, INVALID_DEVICE = 101, NOT_SUPPORTED = 801, UNKNOWN = 999 };
enum { COMPUTE_MODE = 20 };

typedef struct {
    StandinDevice items[STANDIN_MOST_CARDS];
    int count;
} Devices;

static Devices visible;

static int compare_speeds(const void *left, const void *right)
{
    const StandinDevice *a = left, *b = right;
    int difference = standin.cards[b->card].speed - standin.cards[a->card].speed;
    return difference ? difference : a->card - b->card;
}

/* The devices as the numbers of a mask count them. A split card shows its first instance. */
static Devices numbered_devices(void)
{
    Devices devices = {0};
    for (int card = 0; card < standin.count; card++)
        if (!standin.cards[card].lost)
            devices.items[devices.count++] = (StandinDevice){card, standin.cards[card].mig > 0};
    const char *order = getenv("CUDA_DEVICE_ORDER");
    if (!order || strcmp(order, "PCI_BUS_ID") != 0)
        qsort(devices.items, devices.count, sizeof *devices.items, compare_speeds);
    return devices;
}

static bool find_device(const Devices *all, const char *entry, StandinDevice *found)
{
    char *end;
    long number = strtol(entry, &end, 10);
    if (end > entry) {
        if (number < 0 || number >= all->count)
            return false;
        *found = all->items[number];
        return true;
    }
    int matches = 0;
    for (int i = 0; i < all->count; i++) {
        StandinDevice device = {all->items[i].card, 0};
        for (; device.instance <= standin.cards[device.card].mig; device.instance++) {
            char uuid[STANDIN_UUID_SIZE];
            standin_uuid(device, uuid, sizeof uuid);
            if (*entry && strncmp(uuid, entry, strlen(entry)) == 0 && matches++ == 0)
                *found = device.instance ? device : all->items[i];
        }
    }
    return matches == 1;
}

static int show(StandinDevice device)
{
    if (standin.cards[device.card].fatal)
        return UNKNOWN;
    for (int i = 0; i < visible.count; i++) {
        if (visible.items[i].instance && device.instance)
            return 0; /* a process gets one instance at most */
        if (visible.items[i].card == device.card)
            return INVALID_DEVICE;
    }
    if (!standin.cards[device.card].gap)
        visible.items[visible.count++] = device;
    return 0;
}

static int apply_mask(const char *mask)
{
    Devices all = numbered_devices();
    int status = 0;
    visible.count = 0;
    for (int i = 0; !mask && status == 0 && i < all.count; i++)
        status = show(all.items[i]);
    char entries[4096];
    snprintf(entries, sizeof entries, "%s", mask ? mask : "");
    StandinDevice device = {0};
    for (char *rest = entries;
         status == 0 && rest && find_device(&all, strsep(&rest, ","), &device);)
        status = show(device);
    return status == 0 && visible.count == 0 ? NO_DEVICE : status;
}

static int check(int device)
{
    if (device < 0 || device >= visible.count)
        return INVALID_DEVICE;
    return standin.cards[visible.items[device].card].broken ? UNKNOWN : 0;
}

int cuInit(unsigned flags __attribute__((unused)))
{
    standin_load();
    if (standin.noise) {
        fputs("end\tthe driver has something to say", stdout);
        fflush(stdout);
    }
    if (standin.crash)
        raise(SIGKILL);
    while (standin.hang)
        pause();
    return standin.init ? standin.init : apply_mask(getenv("CUDA_VISIBLE_DEVICES"));
}

int cuDriverGetVersion(int *version)
{
    *version = 12040;
    return 0;
}

int cuDeviceGetCount(int *count)
{
    *count = visible.count;
    return 0;
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = ordinal;
    return check(ordinal);
}

int cuDeviceGetName(char *name, int size, int device)
{
    if (check(device) == 0)
        standin_name(visible.items[device], name, size);
    return check(device);
}

int cuDeviceGetUuid_v2(unsigned char uuid[16], int device)
{
    if (check(device) == 0) {
        StandinDevice seen = visible.items[device];
        unsigned char bytes[16] = {[3] = seen.card, [6] = 0x40, [8] = 0x80, [15] = seen.instance};
        memcpy(uuid, bytes, sizeof bytes);
    }
    return check(device);
}

int cuDeviceTotalMem_v2(size_t *bytes, int device)
{
    if (check(device) != 0)
        return check(device);
    *bytes = standin_memory(visible.items[device]);
    return *bytes ? 0 : NOT_SUPPORTED;
}

int cuDeviceGetPCIBusId(char *address, int size, int device)
{
    if (check(device) == 0)
        snprintf(address, size, "00D0:%02X:00.0", 0x10 + visible.items[device].card);
    return check(device);
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    if (check(device) == 0)
        *value = attribute == COMPUTE_MODE ? standin.cards[visible.items[device].card].mode : 0;
    return check(device);
}
