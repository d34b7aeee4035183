#include "unit.h"

#include <string.h>

#include "drover/machine/discovery.h"
#include "machine/answer.h"
#include "machine/building.h"

static Text sample_answer(void)
{
    Gpu gpus[] = {
        {3, "2", "GPU-a", "Odd\tname\n", "0000:17:00.0", .memory = 1 << 30, .busy = true},
        {4, "MIG-b", "MIG-b", "", "", .node = 5, .mig = true},
        {0, "0", "GPU-c", "", "", .exclusive = true},
    };
    Machine probed = {.gpus = {gpus, 2, 2},
                      .hidden_gpus = {gpus + 2, 1, 1},
                      .notes = {(const char *[]){"GPU 1 is lost"}, 1, 1},
                      .driver = DRIVER_ANSWERED};
    Text text = {0};
    text_add(&text, "noise");
    answer_write(&probed, &text);
    return text;
}

static void assert_fails(const char *answer, size_t length)
{
    Machine *machine = machine_new();
    machine_add_gpus(machine, answer, length);
    assert_int_equal(machine->driver, DRIVER_FAILED);
    assert_contains(machine->driver_error, "no complete answer");
    assert_int_equal(machine->gpus.count + machine->notes.count, 0);
    arena_release(machine->arena);
}

TEST(an_answer_is_read_back)
{
    AUTO_TEXT Text answer = sample_answer();
    Machine *machine = machine_new();
    LIST_PUSH(machine->arena, &machine->nodes, (Node){.id = 0});
    machine_add_gpus(machine, answer.bytes, answer.length);
    assert_int_equal(machine->driver, DRIVER_ANSWERED);
    assert_int_equal(machine->gpus.count, 2);
    const Gpu *card = &machine->gpus.items[0], *instance = card + 1;
    assert_string_equal(card->token, "2");
    assert_string_equal(card->name, "Odd?name?");
    assert_true(card->index == 3 && card->memory == 1 << 30 && card->busy && card->node == 0);
    assert_true(instance->mig && instance->node == -1);
    assert_true(machine->hidden_gpus.items[0].exclusive);
    assert_string_equal(machine->notes.items[0], "GPU 1 is lost");
    arena_release(machine->arena);
}

TEST(a_cut_answer_is_a_failure)
{
    AUTO_TEXT Text answer = sample_answer();
    assert_fails(NULL, 0);
    for (size_t length = 0; length < answer.length; length++)
        assert_fails(answer.bytes, length);
}

TEST(a_garbled_answer_is_a_failure)
{
    static const char *const answers[] = {
        "drover-gpus 2\nend\t0\t1\t\n",
        "drover-gpus 1\nend\t1\t1\t\n",
        "drover-gpus 1\nend\t0\t0\t\n",
        "drover-gpus 1\nhello\nend\t1\t1\t\n",
        "drover-gpus 1\ngpu\t0\tmuch\t0\t0\t0\t0\t0\t\t\t\nend\t1\t1\t\n",
        "drover-gpus 1\ngpu\t0\t0\nend\t1\t1\t\n",
    };
    for (size_t i = 0; i < COUNT_OF(answers); i++)
        assert_fails(answers[i], strlen(answers[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_answer_is_read_back),
        cmocka_unit_test(a_cut_answer_is_a_failure),
        cmocka_unit_test(a_garbled_answer_is_a_failure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
