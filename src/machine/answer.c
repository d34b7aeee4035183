#include "answer.h"

#include <inttypes.h>
#include <string.h>

#include "building.h"
#include "drover/base/limits.h"
#include "drover/machine/discovery.h"

#define HEADING "drover-gpus 1\n"

/* Keeps a driver's strings to printable ASCII, so that they cannot break the format. */
static void write_field(Text *out, const char *string)
{
    text_add(out, "\t");
    for (; *string; string++)
        text_append(out, *string >= ' ' && *string <= '~' ? string : "?", 1);
}

static void write_gpus(Text *out, const char *kind, GpuList gpus)
{
    LIST_EACH(gpu, gpus) {
        text_format(out, "%s\t%d\t%" PRId64 "\t%d\t%d\t%d\t%d", kind, gpu->index, gpu->memory,
                    gpu->node, gpu->mig, gpu->exclusive, gpu->busy);
        write_field(out, gpu->token);
        write_field(out, gpu->uuid);
        write_field(out, gpu->pci);
        write_field(out, gpu->name);
        text_add(out, "\n");
    }
}

void answer_write(const Machine *machine, Text *out)
{
    text_add(out, HEADING);
    write_gpus(out, "gpu", machine->gpus);
    write_gpus(out, "hidden", machine->hidden_gpus);
    LIST_EACH(note, machine->notes) {
        text_add(out, "note");
        write_field(out, *note);
        text_add(out, "\n");
    }
    int lines = machine->gpus.count + machine->hidden_gpus.count + machine->notes.count;
    text_format(out, "end\t%d\t%d", lines, machine->driver);
    write_field(out, machine->driver_error ? machine->driver_error : "");
    text_add(out, "\n");
}

/* A line being read. It turns invalid at the first field that is missing or out of range. */
typedef struct {
    char *rest;
    bool invalid;
} Fields;

static const char *take_string(Fields *fields)
{
    const char *field = strsep(&fields->rest, "\t");
    fields->invalid |= !field;
    return field ? field : "";
}

static int64_t take_number(Fields *fields, int64_t least, int64_t most)
{
    const char *field = take_string(fields);
    char *end;
    int64_t number = strtoll(field, &end, 10);
    fields->invalid |= end == field || *end || number < least || number > most;
    return fields->invalid ? least : number;
}

static void take_gpu(Machine *machine, GpuList *list, Fields *fields)
{
    Gpu gpu = {.index = (int)take_number(fields, 0, LIMIT_GPUS - 1)};
    gpu.memory = take_number(fields, 0, INT64_MAX);
    gpu.node = (int)take_number(fields, -1, INT32_MAX);
    gpu.mig = take_number(fields, 0, 1);
    gpu.exclusive = take_number(fields, 0, 1);
    gpu.busy = take_number(fields, 0, 1);
    gpu.token = take_string(fields);
    gpu.uuid = take_string(fields);
    gpu.pci = take_string(fields);
    gpu.name = take_string(fields);
    if (!machine_find_node(machine, gpu.node))
        gpu.node = -1;
    fields->invalid |= !*gpu.token || list->count >= LIMIT_GPUS;
    LIST_PUSH(machine->arena, list, gpu);
}

static void take_end(Machine *machine, Fields *fields, int lines)
{
    take_number(fields, lines, lines);
    machine->driver = (DriverState)take_number(fields, DRIVER_ANSWERED, DRIVER_FAILED);
    const char *cause = take_string(fields);
    machine->driver_error = machine->driver == DRIVER_ANSWERED ? NULL : cause;
}

static bool read_lines(Machine *machine, char *rest)
{
    for (int lines = 0;; lines++) {
        Fields fields = {.rest = strsep(&rest, "\n")};
        const char *kind = take_string(&fields);
        bool last = string_equal(kind, "end");
        if (last)
            take_end(machine, &fields, lines);
        else if (string_equal(kind, "gpu"))
            take_gpu(machine, &machine->gpus, &fields);
        else if (string_equal(kind, "hidden"))
            take_gpu(machine, &machine->hidden_gpus, &fields);
        else if (string_equal(kind, "note"))
            LIST_PUSH(machine->arena, &machine->notes, take_string(&fields));
        else
            return false;
        if (fields.invalid || fields.rest || !rest)
            return false;
        if (last)
            return true;
    }
}

void machine_add_gpus(Machine *machine, const char *answer, size_t length)
{
    /* A preloaded library may print before the probe's main function can prevent it. */
    const char *start = length > 0 ? memmem(answer, length, HEADING, strlen(HEADING)) : NULL;
    Machine told = *machine;
    told.gpus = told.hidden_gpus = (GpuList){0};
    if (start &&
        read_lines(&told, arena_copy_bytes(machine->arena, start, answer + length - start) +
                              strlen(HEADING))) {
        *machine = told;
        machine_sort(machine);
        return;
    }
    machine->driver = DRIVER_FAILED;
    machine->driver_error = GPU_PROBE_PROGRAM " gave no complete answer, so the NVIDIA driver may "
                                              "have crashed it; check `nvidia-smi` and `dmesg`";
}
