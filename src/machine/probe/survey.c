#include "survey.h"

#include <string.h>

#include "cuda.h"
#include "drover/base/text.h"
#include "nvml.h"

typedef struct {
    Machine *machine;
    StringList mask;    /* the entries of the inherited CUDA_VISIBLE_DEVICES */
    const Look *masked; /* what that mask shows; NULL without one */
    const Look *whole;  /* all that CUDA offers, in PCI order */
} Survey;

/* A device, and the looks that try out its number and its UUID where those are in doubt. */
typedef struct {
    const Device *device;
    const char *number;
    const Look *by_number, *by_uuid;
} Candidate;

#define ADD_NOTE(machine, ...) \
    LIST_PUSH((machine)->arena, &(machine)->notes, arena_format((machine)->arena, __VA_ARGS__))

static bool look_shows(const Look *look, const Device *device)
{
    for (int i = 0; look && look->status == 0 && i < look->count; i++)
        if (device_same(&look->devices[i], device))
            return true;
    return false;
}

/* CUDA's devices. A bad card outside the mask can spoil the whole look and spare the masked one. */
static DeviceList cuda_devices(const Survey *survey)
{
    DeviceList devices = {0};
    const Look *look =
        survey->whole->status != 0 && survey->masked ? survey->masked : survey->whole;
    for (int i = 0; look->status == 0 && i < look->count; i++) {
        Device device = look->devices[i];
        if (look != survey->whole) {
            char *end;
            const char *entry = i < survey->mask.count ? survey->mask.items[i] : "";
            long number = strtol(entry, &end, 10);
            device.index = end > entry && number >= 0 && number < LIMIT_GPUS ? (int)number : i;
            device.ordinal = -1;
        }
        LIST_PUSH(survey->machine->arena, &devices, device);
    }
    return devices;
}

static Device *find_counterpart(DeviceList known, const Device *device)
{
    LIST_EACH(other, known)
        if (device_same(other, device))
            return other;
    LIST_EACH(card, known)
        if (card->split && *card->pci && string_equal(card->pci, device->pci))
            return card;
    /* A failed card may have no identity left but its place. */
    LIST_EACH(card, known)
        if (card->index == device->index && !*card->uuid)
            return card;
    return NULL;
}

/* Workers use CUDA, so its word counts where both have one. */
static void merge(Device *known, const Device *device)
{
    if (known->split || known->instance) /* CUDA sees too few instances to describe them */
        return;
    Device merged = *device;
    merged.index = known->index;
    merged.busy = known->busy;
    merged.exclusive |= known->exclusive;
    if (merged.memory == 0)
        merged.memory = known->memory;
    if (!*merged.uuid)
        memcpy(merged.uuid, known->uuid, sizeof merged.uuid);
    if (*known->fault)
        device_set_fault(&merged, "%s", known->fault);
    *known = merged;
}

/* NVML's list with CUDA's details, or CUDA's alone if NVML does not know all its cards. */
static DeviceList join(DeviceList offered, DeviceList known)
{
    LIST_EACH(device, offered)
        if (known.count == 0 || (!*device->fault && !find_counterpart(known, device)))
            return offered;
    LIST_EACH(device, offered) {
        Device *counterpart = find_counterpart(known, device);
        if (counterpart)
            merge(counterpart, device);
    }
    return known;
}

/* CUDA shows a process one instance at most, so the mask is read here for them. */
static bool mask_names_instance(StringList mask, const Candidate *candidate, const Device *card)
{
    LIST_EACH(entry, mask) {
        bool is_uuid = strlen(*entry) > strlen("GPU-");
        if (string_equal(*entry, candidate->number) ||
            (is_uuid && string_after(candidate->device->uuid, *entry)) ||
            (is_uuid && string_after(card->uuid, *entry)))
            return true;
        if (!**entry || **entry == '-')
            break;
    }
    return false;
}

static bool is_visible(const Survey *survey, const Candidate *candidate, const Device *card)
{
    return !survey->masked || look_shows(survey->masked, candidate->device) ||
           (candidate->device->instance && mask_names_instance(survey->mask, candidate, card));
}

/* nvidia-smi counts lost and split cards where CUDA may not. Only the driver can tell. */
static Candidate try_names(const Survey *survey, const Device *device)
{
    Candidate candidate = {device, arena_format(survey->machine->arena, "%d", device->index), 0, 0};
    if (*device->fault || device->instance || device->split || device->ordinal == device->index ||
        !is_visible(survey, &candidate, device))
        return candidate;
    candidate.by_number = cuda_look(candidate.number);
    if (device->ordinal < 0)
        candidate.by_uuid = cuda_look(device->uuid);
    return candidate;
}

/* What picks the device in CUDA_VISIBLE_DEVICES, or NULL if nothing does. */
static const char *choose_token(Arena *arena, const Candidate *candidate)
{
    const Device *device = candidate->device;
    if (device->instance)
        return device->uuid;
    if (!candidate->by_number)
        return candidate->number;
    cuda_wait(candidate->by_number);
    if (candidate->by_uuid)
        cuda_wait(candidate->by_uuid);
    if (look_shows(candidate->by_number, device))
        return candidate->number;
    if (device->ordinal >= 0)
        return arena_format(arena, "%d", device->ordinal);
    return look_shows(candidate->by_uuid, device) ? device->uuid : NULL;
}

static void note_device(Machine *machine, const Device *device, const char *remark)
{
    if (*device->pci)
        ADD_NOTE(machine, "GPU %d (%s) %s", device->index, device->pci, remark);
    else
        ADD_NOTE(machine, "GPU %d %s", device->index, remark);
}

static void add_gpu(const Survey *survey, const Candidate *candidate, const Device *card)
{
    Machine *machine = survey->machine;
    const Device *device = candidate->device;
    const char *token = choose_token(machine->arena, candidate);
    if (!token) {
        note_device(machine, device, "is listed by nvidia-smi, but CUDA cannot use it");
        return;
    }
    if (!device->instance && !string_equal(token, candidate->number))
        note_device(machine, device,
                    arena_format(machine->arena,
                                 "is called %s in CUDA_VISIBLE_DEVICES, since CUDA "
                                 "does not count the cards as nvidia-smi does",
                                 token));
    Gpu gpu = {.index = device->index,
               .token = token,
               .uuid = device->uuid,
               .name = device->name,
               .pci = device->pci,
               .memory = device->memory,
               .node = device_node(device),
               .mig = device->instance,
               .exclusive = device->exclusive,
               .busy = device->busy};
    GpuList *list = is_visible(survey, candidate, card) ? &machine->gpus : &machine->hidden_gpus;
    LIST_PUSH(machine->arena, list, gpu);
}

static void add_devices(const Survey *survey, DeviceList devices)
{
    Candidate *candidates = ARENA_NEW(survey->machine->arena, Candidate, devices.count);
    for (int i = 0; i < devices.count; i++)
        candidates[i] = try_names(survey, &devices.items[i]);
    const Device *card = devices.items;
    for (int i = 0; i < devices.count; i++) {
        const Device *device = &devices.items[i];
        if (!device->instance || device->index != card->index)
            card = device;
        if (*device->fault)
            note_device(survey->machine, device, device->fault);
        else if (!device->split)
            add_gpu(survey, &candidates[i], card);
    }
}

static bool means_no_gpus(int status)
{
    return status == CUDA_NO_DEVICE || status == CUDA_STUB_LIBRARY;
}

/* The failure that keeps the driver from serving this process, or 0. */
static int failure_of(const Survey *survey)
{
    int status = survey->whole->status;
    if (survey->mask.count > 0) {
        const char *first = survey->mask.items[0];
        if (!*first || *first == '-') /* no GPU is wanted */
            return 0;
        /* A sound driver calls a mask with a duplicate invalid, and shows nothing. */
        int masked = survey->masked->status;
        if (masked != CUDA_INVALID_DEVICE && !means_no_gpus(masked))
            status = masked;
    }
    return means_no_gpus(status) ? 0 : status;
}

static void report_failure(Machine *machine, int failure, DeviceList known)
{
    machine->driver = failure == CUDA_NOT_READY ? DRIVER_NOT_READY : DRIVER_FAILED;
    machine->driver_error = cuda_explain(machine->arena, failure);
    LIST_EACH(device, known)
        if (*device->fault)
            note_device(machine, device, device->fault);
}

static void ask_driver(Machine *machine)
{
    const char *mask = getenv("CUDA_VISIBLE_DEVICES");
    Survey survey = {.machine = machine, .whole = cuda_look(NULL)};
    if (mask) {
        survey.mask = string_split(machine->arena, mask, ",");
        survey.masked = cuda_look_inherited();
    }
    DeviceList known = nvml_list(machine->arena);
    cuda_wait(survey.whole);
    if (mask)
        cuda_wait(survey.masked);
    int failure = failure_of(&survey);
    if (failure != 0) {
        report_failure(machine, failure, known);
        return;
    }
    int whole = survey.whole->status;
    if (whole != 0 && !means_no_gpus(whole))
        ADD_NOTE(machine, "outside CUDA_VISIBLE_DEVICES, %s", cuda_explain(machine->arena, whole));
    add_devices(&survey, join(cuda_devices(&survey), known));
    if (machine->gpus.count == 0 && machine->hidden_gpus.count > 0)
        ADD_NOTE(machine, "the inherited CUDA_VISIBLE_DEVICES=%.200s hides every GPU", mask);
}

void survey_gpus(Machine *machine)
{
    const char *cause = NULL;
    machine->driver = DRIVER_ANSWERED;
    if (cuda_load(&cause)) {
        ask_driver(machine);
    } else if (cause) {
        machine->driver = DRIVER_FAILED;
        machine->driver_error = arena_format(
            machine->arena,
            "cannot load the NVIDIA driver: %s; reinstall it, or correct LD_LIBRARY_PATH", cause);
    }
}
