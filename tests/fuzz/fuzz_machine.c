/* Described machines, and the GPU helper's answer. XML is parsed by hwloc, in a child process. */
#include "drover/control/report.h"
#include "drover/machine/discovery.h"
#include "fuzz.h"
#include "machine/answer.h"
#include "machine/building.h"

static void check_gpus(const Machine *machine)
{
    LIST_EACH(gpu, machine->gpus) {
        REQUIRE(gpu == machine->gpus.items || gpu[-1].index <= gpu->index);
        REQUIRE(gpu->node == -1 || machine_find_node(machine, gpu->node));
        REQUIRE(*gpu->token && gpu->memory >= 0);
    }
}

/* What `machine --json` would print. NULL if the text is refused. */
static const char *redescribe(Arena *arena, const char *text, size_t length)
{
    Error error;
    Machine *machine = fuzz_new_machine(arena);
    if (!machine_fill_from_json(machine, text, length, ORIGIN, &error)) {
        fuzz_check_refusal(&error, ORIGIN ":");
        return NULL;
    }
    REQUIRE(machine->cpus > 0 && machine->cpus <= machine_cpu_count(machine) * CPU_WHOLE);
    LIST_EACH(node, machine->nodes)
        REQUIRE(node == machine->nodes.items || node[-1].id < node->id);
    check_gpus(machine);
    AUTO_TEXT Text report = {0};
    report_machine(&report, machine);
    return arena_copy_string(arena, report.bytes);
}

static const char *answer_again(Arena *arena, const char *text, size_t length)
{
    Machine *machine = fuzz_new_machine(arena);
    machine_add_gpus(machine, text, length);
    REQUIRE(machine->driver != DRIVER_NOT_ASKED);
    REQUIRE((machine->driver == DRIVER_ANSWERED) == !machine->driver_error);
    check_gpus(machine);
    AUTO_TEXT Text answer = {0};
    answer_write(machine, &answer);
    return arena_copy_string(arena, answer.bytes);
}

/* What drover writes in either format, it reads back unchanged. */
void fuzz_check(Sample sample)
{
    const char *report = redescribe(sample.arena, sample.bytes, sample.length);
    REQUIRE(!report || string_equal(redescribe(sample.arena, report, strlen(report)), report));
    const char *answer = answer_again(sample.arena, sample.bytes, sample.length);
    REQUIRE(string_equal(answer_again(sample.arena, answer, strlen(answer)), answer));
}
