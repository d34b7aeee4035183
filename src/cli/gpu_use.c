#include "gpu_use.h"

#include <dlfcn.h>
#include <limits.h>
#include <sys/param.h>
#include <time.h>

enum { NVML_NOT_FOUND = 6, MOST_PROCESSES = 1024, LOOK_BACK_SECONDS = 2 };

#define NVML_NOT_AVAILABLE ULLONG_MAX

typedef struct {
    unsigned pid;
    unsigned long long memory;
    unsigned gpu_instance, compute_instance;
} Process;

typedef struct {
    unsigned pid;
    unsigned long long time;
    unsigned compute, memory, encoder, decoder; /* in percent */
} Utilization;

typedef struct {
    const char *uuid;
    LIST(Process) processes;
    LIST(Utilization) samples;
    bool knows_processes, knows_samples;
} Card;

struct GpuReading {
    Arena *arena;
    LIST(Card) cards;
};

static struct {
    bool tried, ready;
    int (*card)(const char *uuid, void **card);
    int (*processes)(void *card, unsigned *count, Process *processes);
    int (*samples)(void *card, Utilization *samples, unsigned *count, unsigned long long since);
} nvml;

static bool load(void)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    if (!library)
        return false;
    int (*init)(void) = dlsym(library, "nvmlInit_v2");
    nvml.card = dlsym(library, "nvmlDeviceGetHandleByUUID");
    nvml.processes = dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v3");
    nvml.samples = dlsym(library, "nvmlDeviceGetProcessUtilization");
    return init && nvml.card && nvml.processes && nvml.samples && init() == 0;
}

static Card ask_card(Arena *arena, const char *uuid)
{
    Card card = {.uuid = uuid};
    void *handle;
    if (nvml.card(uuid, &handle) != 0)
        return card;
    unsigned count = MOST_PROCESSES;
    card.processes.items = ARENA_NEW(arena, Process, count);
    card.knows_processes = nvml.processes(handle, &count, card.processes.items) == 0;
    card.processes.count = card.knows_processes ? (int)count : 0;

    count = MOST_PROCESSES;
    card.samples.items = ARENA_NEW(arena, Utilization, count);
    unsigned long long since = (unsigned long long)(time(NULL) - LOOK_BACK_SECONDS) * 1000000;
    int status = nvml.samples(handle, card.samples.items, &count, since);
    /* An idle card has no samples. */
    card.knows_samples = status == 0 || status == NVML_NOT_FOUND;
    card.samples.count = status == 0 ? (int)count : 0;
    return card;
}

static const Card *find_card(GpuReading *reading, const char *uuid)
{
    LIST_EACH(card, reading->cards)
        if (string_equal(card->uuid, uuid))
            return card;
    LIST_PUSH(reading->arena, &reading->cards, ask_card(reading->arena, uuid));
    return &reading->cards.items[reading->cards.count - 1];
}

static GpuShare latest_share(const Card *card, unsigned pid)
{
    Utilization latest = {0};
    LIST_EACH(sample, card->samples)
        if (sample->pid == pid && sample->time >= latest.time)
            latest = *sample;
    return MIN(latest.compute, 100) * (GPU_WHOLE / 100);
}

static void add_if_known(int64_t *sum, bool known, int64_t amount)
{
    *sum = known && *sum != UNKNOWN ? *sum + amount : UNKNOWN;
}

/* Returns how many of the card's processes are the tree's. */
static int add_card(Use *use, const Card *card, IntList pids)
{
    int found = 0;
    add_if_known(&use->gpu_memory, card->knows_processes, 0);
    add_if_known(&use->gpus, card->knows_processes && card->knows_samples, 0);
    LIST_EACH(process, card->processes) {
        if (!int_list_contains(pids, (int)process->pid))
            continue;
        found++;
        add_if_known(&use->gpu_memory, process->memory != NVML_NOT_AVAILABLE,
                     (Bytes)process->memory);
        add_if_known(&use->gpus, true, latest_share(card, process->pid));
    }
    return found;
}

GpuReading *gpu_reading_new(Arena *arena)
{
    GpuReading *reading = ARENA_NEW(arena, GpuReading, 1);
    reading->arena = arena;
    return reading;
}

void gpu_reading_measure(GpuReading *reading, Entry *entry, IntList pids)
{
    if (entry->gpu_uuids.count == 0 || pids.count == 0)
        return;
    nvml.ready = nvml.tried ? nvml.ready : load();
    nvml.tried = true;
    if (!nvml.ready)
        return;
    Use *use = &entry->use;
    use->gpus = use->gpu_memory = 0;
    int listed = 0, found = 0;
    LIST_EACH(uuid, entry->gpu_uuids) {
        const Card *card = find_card(reading, *uuid);
        listed += card->processes.count;
        found += add_card(use, card, pids);
    }
    /* In a container NVML may give the host's pids, so any of these could be the worker. */
    if (listed > 0 && found == 0)
        use->gpus = use->gpu_memory = UNKNOWN;
}
