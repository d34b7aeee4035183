#include "unit.h"

#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "drover/base/file.h"
#include "drover/machine/discovery.h"

static Error error;

static Machine *read_text(const char *text)
{
    AUTO_CLOSE int file = memfd_create("machine", MFD_CLOEXEC);
    assert_true(file_write_all(file, text, strlen(text)));
    AUTO_FREE char *path = memory_format("/proc/self/fd/%d", file);
    return machine_read(path, &error);
}

TEST(discovery_follows_the_affinity_and_not_hwloc_variables)
{
    cpu_set_t before, one;
    sched_getaffinity(0, sizeof before, &before);
    int cpu = sched_getcpu();
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
    setenv("HWLOC_SYNTHETIC", "numa:7 pu:1", 1);
    char **inherited = environ;
    Machine *machine = machine_discover(&error);
    sched_setaffinity(0, sizeof before, &before);

    assert_ptr_equal(environ, inherited);
    assert_null(getenv("HWLOC_PLUGINS_PATH"));
    assert_int_equal(machine_cpu_count(machine), 1);
    assert_int_not_equal(machine->nodes.count, 7);
    LIST_EACH(node, machine->nodes)
        LIST_EACH(core, node->cores)
            assert_int_equal(core->items[0], cpu);
    assert_true(machine->cpus <= CPU_WHOLE && machine->memory > 0);
    assert_int_equal(machine->driver, DRIVER_NOT_ASKED);
    arena_release(machine->arena);
}

TEST(the_short_form_is_one_node)
{
    Machine *machine = read_text("{\"cpus\": 2.5, \"memory\": \"1G\", \"gpus\": 2, /* x */}");
    assert_int_equal(machine->driver, DRIVER_ANSWERED);
    assert_int_equal(machine->cpus, 2500);
    assert_int_equal(machine_cpu_count(machine), 3);
    assert_int_equal(machine->memory, 1 << 30);
    assert_string_equal(machine->gpus.items[1].token, "1");
    assert_string_equal(machine->host, "");
    arena_release(machine->arena);
}

TEST(the_long_form_is_put_in_order)
{
    Machine *machine = read_text(
        "{\"cpus\": 1, \"memory\": null, \"notes\": [\"n\"],"
        " \"nodes\": [{\"id\": 8, \"cores\": [[0, 2]]}, {\"id\": 2, \"memory\": 0, \"cores\": []}],"
        " \"gpus\": [{\"index\": 5, \"node\": 8, \"busy\": true, \"memory\": 85520809984},"
        "  {\"index\": 1, \"mig\": true, \"uuid\": \"MIG-b\", \"node\": null},"
        "  {\"index\": 1, \"mig\": true, \"uuid\": \"MIG-a\", \"node\": -1}]}");
    assert_int_equal(machine->memory, 0);
    assert_int_equal(machine->nodes.items[0].id, 2);
    const Gpu *gpus = machine->gpus.items;
    assert_string_equal(gpus[0].token, "MIG-b");
    assert_string_equal(gpus[1].token, "MIG-a");
    assert_true(gpus[0].node == -1 && gpus[2].node == 8 && gpus[2].busy);
    assert_int_equal(gpus[2].memory, 85520809984);
    assert_string_equal(machine->notes.items[0], "n");
    arena_release(machine->arena);
}

TEST(bad_descriptions_name_the_cause)
{
    static const char *const cases[][2] = {
        {"[]", "must be an object"},
        {"{\"gpus\": 1}", "needs \"cpus\""},
        {"{\"cpus\": 1,\n\"gpu\": 1}", ":2: unknown key \"gpu\""},
        {"{\"cpus\": 0}", "cpus"},
        {"{\"cpus\": true}", "cpus"},
        {"{\"cpus\": 8193}", "8192"},
        {"{\"cpus\": 1, \"memory\": 256}", "memory"},
        {"{\"cpus\": 1, \"memory\": \"8B\"}", "at least 1M"},
        {"{\"cpus\": 1, \"nodes\": [{\"id\": 0, \"memory\": \"4P\", \"cores\": [[0]]},"
         " {\"id\": 1, \"memory\": \"1G\", \"cores\": []}]}",
         "4P in all"},
        {"{\"cpus\": 1, \"memory\": -1}", "memory"},
        {"{\"cpus\": 1, \"memory\": 1e16}", "limited to"},
        {"{\"cpus\": 1, \"gpus\": 1.5}", "whole number"},
        {"{\"cpus\": 1, \"gpus\": 1025}", "1024"},
        {"{\"cpus\": 1, \"gpus\": [{\"index\": 0}, {\"index\": 0}]}", "listed twice"},
        {"{\"cpus\": 1, \"gpus\": [{\"index\": 0, \"node\": 1}]}", "does not list"},
        {"{\"cpus\": 1, \"gpus\": [{\"index\": 0, \"mig\": true}]}", "uuid"},
        {"{\"cpus\": 1, \"gpus\": [{\"index\": 0, \"busy\": 1}]}", "true or false"},
        {"{\"cpus\": 1, \"gpus\": [[0]]}", "must be an object"},
        {"{\"cpus\": 2, \"nodes\": [{\"id\": 0, \"cores\": [[0]]}]}", "the nodes list 1"},
        {"{\"cpus\": 1, \"nodes\": [{\"id\": 0, \"cores\": [[0], [0]]}]}", "CPU 0 is listed twice"},
        {"{\"cpus\": 1, \"nodes\": [{\"id\": 0, \"cores\": [0]}]}", "a core must be an array"},
        {"{\"cpus\": 1, \"nodes\": [{\"id\": 0}, {\"id\": 0}]}", "node 0 is listed twice"},
        {"<html></html>", "lstopo"},
        {"<topology version=\"2.0\"><object type=\"Machine\"/></topology>", "lstopo"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(read_text(cases[i][0]));
        assert_int_equal(error.status, STATUS_USAGE);
        assert_contains(error.message, "/proc/self/fd/");
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(discovery_follows_the_affinity_and_not_hwloc_variables),
        cmocka_unit_test(the_short_form_is_one_node),
        cmocka_unit_test(the_long_form_is_put_in_order),
        cmocka_unit_test(bad_descriptions_name_the_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
