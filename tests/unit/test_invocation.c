#include "unit.h"

#include <string.h>

#include "config/verbs.h"

static Arena *arena; /* keeps what each test parses */
static Error error;

/* The words are split at spaces. */
static Invocation *parse(const char *line)
{
    LIST(char *) words = {0};
    char *rest = arena_format(arena, "drover %s", line);
    for (char *word; (word = strtok_r(rest, " ", &rest));)
        LIST_PUSH(arena, &words, word);
    Invocation *invocation = invocation_parse(words.count, words.items, &error);
    if (invocation) {
        arena_hold(arena, invocation->arena);
        arena_release(invocation->arena);
    }
    return invocation;
}

static const Config *load(const char *line)
{
    const Invocation *invocation = parse(line);
    Config *config = invocation ? config_load(invocation, &error) : NULL;
    if (config) {
        arena_hold(arena, config->arena);
        arena_release(config->arena);
    }
    return config;
}

static const PoolConfig *pool_of(const char *line)
{
    const Config *config = load(line);
    if (!config)
        fail_msg("%s: %s", line, error.message);
    return config_pool(config, "main");
}

TEST(client_flags_go_anywhere)
{
    const Invocation *logs = parse("logs -fn5 api:0 --name=a --socket s");
    assert_true(logs->follow);
    assert_int_equal(logs->lines, 5);
    assert_string_equal(logs->operands.items[0], "api:0");
    assert_string_equal(logs->name, "a");
    assert_string_equal(logs->socket_path, "s");
    assert_true(parse("scale api auto --no-wait")->no_wait);
    assert_string_equal(parse("batch -n 2 -")->operands.items[0], "-");
    assert_string_equal(parse("run --log-keep 1")->config_path, DROVER_CONFIG_PATH);
}

TEST(help_and_version_are_verbs_and_flags)
{
    assert_int_equal(parse("--help")->verb, VERB_HELP);
    assert_int_equal(parse("--version")->verb, VERB_VERSION);
    assert_int_equal(parse("help scale")->verb, VERB_SCALE);
    assert_true(parse("help scale")->help);
    assert_true(parse("scale --help")->help);
    assert_false(parse("run -- ls --help")->help);
}

TEST(help_lists_every_flag)
{
    for (Verb verb = 0; verb < VERB_HELP; verb++) {
        AUTO_FREE char *help = NULL;
        size_t length = 0;
        FILE *out = open_memstream(&help, &length);
        invocation_print_help(out, verb);
        fclose(out);
        FlagList flags = verb_flags(arena, verb);
        LIST_EACH(flag, flags)
            assert_contains(help, option_flag(flag->option).text);
    }
}

TEST(every_default_is_a_valid_value)
{
    FlagList flags = verb_flags(arena, VERB_RUN);
    LIST_EACH(flag, flags)
        if (flag->option->preset)
            assert_non_null(pool_of(arena_format(
                arena, "run %s %s -- x", option_flag(flag->option).text, flag->option->preset)));
}

TEST(the_command_line_has_its_own_defaults)
{
    assert_int_equal(pool_of("run -- x")->request.gpus, CONFIG_AUTO);
    assert_int_equal(pool_of("run --gpus 0 -- x")->request.gpus, 0);
    assert_int_equal(pool_of("run --gpu-memory 4G -- x")->request.gpus, 0);
    assert_int_equal(pool_of("run --workers-per-gpu 3 -- x")->request.gpus, GPU_WHOLE / 3);
    assert_int_equal(pool_of("run -- x")->max_restarts, 3);
    assert_int_equal(pool_of("run --restart always -- x")->max_restarts, CONFIG_UNLIMITED);
    assert_int_equal(pool_of("run --gang --restart always -- x")->max_restarts, 0);
    assert_false(pool_of("run --gang false -- x")->gang);
    assert_null(pool_of("run -- x")->directory);
    assert_int_equal(pool_of("batch jobs")->command.words.count, 0);
}

TEST(a_fraction_in_decimals_fits_as_often_as_it_should)
{
    for (int parts = 1; parts <= 200; parts++) {
        const char *line = arena_format(arena, "run --gpus %.17g -- x", 1.0 / parts);
        assert_int_equal(GPU_WHOLE / pool_of(line)->request.gpus, parts);
    }
}

TEST(repeated_flags_fill_lists_and_maps)
{
    const PoolConfig *pool = pool_of("run -e A=1 -e B=x=y -e A=2 --gpu-ids 7 --gpu-ids 0-1,7 "
                                     "--nice -5 --with-gpu env.C=3 --with-gpu {\"command\":\"y\"} "
                                     "--worker-env-map {0:{},1:{\"D\":1}} -- x -n 2");
    assert_int_equal(pool->env.count, 2);
    assert_string_equal(environment_get(pool->env, "A"), "2");
    assert_string_equal(environment_get(pool->env, "B"), "x=y");
    assert_int_equal(pool->gpu_ids.count, 3);
    assert_int_equal(pool->nice, -5);
    assert_string_equal(environment_get(pool->with_gpu.env, "C"), "3");
    assert_string_equal(pool->with_gpu.command.line, "y");
    assert_string_equal(environment_get(pool->worker_env_map.items[1], "D"), "1");
    assert_int_equal(pool->command.words.count, 3);
}

TEST(each_address_has_one_spelling)
{
    static const char *const cases[][2] = {
        {"8000", "127.0.0.1:8000"}, {"tcp://localhost:80", "127.0.0.1:80"},
        {"[0::01]:80", "[::1]:80"}, {"file:///run/a", "unix:/run/a"},
        {"fd://5", "fd://5"},       {"systemd:web", "systemd:web"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(
            pool_of(arena_format(arena, "run --listen %s -- x", cases[i][0]))->listen.text,
            cases[i][1]);
}

TEST(bad_usage_names_the_flag)
{
    static const char *const cases[][2] = {
        {"", "usage: drover"},
        {"staus", "the nearest is \"status\""},
        {"run --work 2 -- x", "the nearest is --workers"},
        {"run --mem 2G -- x", "the nearest is --memory"},
        {"status -f", "status has no flag -f"},
        {"run --cpus -- x", "--cpus needs a value"},
        {"run python", "put -- before"},
        {"run --", "no command"},
        {"run -n 2", "no command"},
        {"run --command y -- x", "--command: there is a command"},
        {"run --config f -n 2", "--workers is a pool flag"},
        {"run --config f -- x", "not both"},
        {"run --name a/b -- x", "--name: \"a/b\" is not a name"},
        {"scale api", "usage: drover scale"},
        {"reload now", "unexpected \"now\""},
        {"logs -n x", "--lines: \"x\""},
        {"run -e A -- x", "--env: expected NAME=VALUE"},
        {"run --reserve cpu=1 -- x", "--reserve cpu: unknown key"},
        {"run --provide a=-1 -- x", "--provide a: "},
        {"run --gpus 1 --workers-per-gpu 2 -- x",
         "--workers-per-gpu: this is another way to write --gpus"},
        {"run --worker-env-map {1:{}} -- x", "--worker-env-map:1: 1: the keys have a gap"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_null(load(cases[i][0]));
        assert_int_equal(error.status, STATUS_USAGE);
        assert_contains(error.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(client_flags_go_anywhere),
        cmocka_unit_test(help_and_version_are_verbs_and_flags),
        cmocka_unit_test(help_lists_every_flag),
        cmocka_unit_test(every_default_is_a_valid_value),
        cmocka_unit_test(the_command_line_has_its_own_defaults),
        cmocka_unit_test(a_fraction_in_decimals_fits_as_often_as_it_should),
        cmocka_unit_test(repeated_flags_fill_lists_and_maps),
        cmocka_unit_test(each_address_has_one_spelling),
        cmocka_unit_test(bad_usage_names_the_flag),
    };
    arena = arena_new();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
