#include "unit.h"

#include <ftw.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config/options.h"
#include "drover/base/input.h"
#include "drover/base/limits.h"
#include "drover/config/invocation.h"

static char folder[] = "/tmp/drover config é XXXXXX";
static Config *config; /* the last one loaded */
static Error error;

static int enter_folder(void **state __attribute__((unused)))
{
    return !mkdtemp(folder) || chdir(folder) || mkdir("conf.d", 0700);
}

static int remove_entry(const char *path, const struct stat *status __attribute__((unused)),
                        int kind __attribute__((unused)), struct FTW *walk __attribute__((unused)))
{
    return remove(path);
}

static int remove_folder(void **state __attribute__((unused)))
{
    return nftw(folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void save(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

static bool load_with(const char *path, const char *flag)
{
    char *words[] = {"drover", "plan", "--config", (char *)path, (char *)flag};
    Invocation *invocation = invocation_parse(flag ? 5 : 4, words, &error);
    arena_release(config ? config->arena : NULL);
    config = config_load(invocation, &error);
    arena_release(invocation->arena);
    return config;
}

static bool load(const char *text)
{
    save("test.json", text);
    return load_with("test.json", NULL);
}

/* In `text`, ' stands for ". */
static const char *quoted(char *text)
{
    for (char *at = text; *at; at++)
        if (*at == '\'')
            *at = '"';
    return text;
}

static bool load_keys(const char *keys)
{
    AUTO_FREE char *text = memory_format("{'pools': {'a': {'command': 'x',\n%s}}}", keys);
    return load(quoted(text));
}

static const PoolConfig *pool_with(const char *keys)
{
    if (!load_keys(keys))
        fail_msg("%s", error.message);
    return config_pool(config, "a");
}

static void assert_in_folder(const char *path, const char *rest)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    assert_string_equal(string_after(path, here), rest);
}

TEST(a_bare_pool_has_the_documented_defaults)
{
    const PoolConfig *pool = pool_with("'cpus': null");
    assert_int_equal(pool->workers, CONFIG_AUTO);
    assert_int_equal(pool->request.gpus, 0);
    assert_int_equal(pool->threads_per_cpu, 1000);
    assert_int_equal(pool->max_restarts, CONFIG_UNLIMITED);
    assert_int_equal(pool->backoff.items[0], 100);
    assert_int_equal(pool->backoff.items[pool->backoff.count - 1], 30000);
    assert_int_equal(pool->stop_signal, SIGTERM);
    assert_int_equal(pool->ready.delay, 1000);
    assert_false(pool->ready_stated || pool->pin_stated || pool->nice_stated);
    assert_int_equal(pool->umask, CONFIG_UNSTATED);
    assert_int_equal(config->overcommit.memory, 1000);
    assert_int_equal(config->log.max_size, 50 * MEBIBYTE);
}

TEST(some_defaults_follow_other_keys)
{
    assert_int_equal(pool_with("'memory': '1G'")->memory_limit, 1024 * MEBIBYTE);
    assert_int_equal(pool_with("'memory': '1G', 'memory_limit': 'none'")->memory_limit, 0);
    assert_int_equal(pool_with("'gpu_model': 'a100'")->request.gpus, GPU_WHOLE);
    assert_int_equal(pool_with("'gpu_ids': [1]")->request.gpus, GPU_WHOLE);
    assert_int_equal(pool_with("'gang': true")->max_restarts, 0);
}

TEST(values_take_several_forms)
{
    assert_int_equal(pool_with("'workers': '0'")->workers, 0);
    assert_int_equal(pool_with("'umask': 027")->umask, 027);
    assert_int_equal(pool_with("'backoff': 0")->backoff.count, 1);
    assert_int_equal(pool_with("'backoff': [1, '2m']")->backoff.items[1], 120000);
    assert_int_equal(pool_with("'inherit_env': false")->inherit_env.kind, INHERIT_NONE);
    assert_int_equal(pool_with("'inherit_env': ['A_*']")->inherit_env.kind, INHERIT_LISTED);
    assert_int_equal(pool_with("'ready': 'log:up {index} [0-9]{2}'")->ready.kind, PROBE_LOG);
    assert_string_equal(pool_with("'strategy': 'exec:./s'")->strategy.line, "./s");
    assert_int_equal(pool_with("'workers': 4, 'worker_env_map': {2: {}}")->worker_env_map.count, 3);
    assert_non_null(pool_with("'listen': 80, 'with_gpu': {'command': 'cd a && exec b'}"));

    const Resource *resources =
        pool_with("'resources': {'a': '2', 'b': true, 'c': '12.1'}")->request.resources.items;
    assert_int_equal(resources[0].count, 2);
    assert_int_equal(resources[1].kind, RESOURCE_FLAG);
    assert_string_equal(resources[2].label, "12.1");

    ResourceLimit limit = pool_with("'rlimits': {'STACK': '8M:unlimited'}")->rlimits.items[0];
    assert_int_equal(limit.resource, RLIMIT_STACK);
    assert_int_equal(limit.soft, 8 * MEBIBYTE);
    assert_int_equal(limit.hard, RLIM_INFINITY);
}

TEST(paths_start_from_the_file)
{
    save("map.json", "[{}, {}]");
    const PoolConfig *pool = pool_with("'env_files': './a,{index}.env', 'listen': 'unix:s', "
                                       "'health': 'file:beat', 'worker_env_map': '@map.json'");
    assert_in_folder(pool->directory, "");
    assert_in_folder(pool->env_files.items[0], "/a,{index}.env");
    assert_in_folder(pool->listen.name, "/s");
    assert_in_folder(pool->health.argument, "/beat");
    assert_int_equal(pool->worker_env_map.count, 2);
}

TEST(a_bad_pool_key_is_named_with_its_line)
{
    static const char *const cases[][2] = {
        {"'wrokers': 1", "wrokers: unknown key; the nearest valid key is \"workers\""},
        {"'log_dir': 'a'", "log_dir: unknown key (this one belongs at the top level)"},
        {"'workers': 1.5", "workers: \"1.5\" is not a whole number"},
        {"'cpus': 0", "cpus: must be more than 0"},
        {"'cpus': [1]", "cpus: expected one value"},
        {"'memory': 512", "memory: 512 has no unit"},
        {"'gpus': 1.5", "gpus: \"1.5\" is not"},
        {"'gpus': -2", "gpus: \"-2\" is not"},
        {"'gpus': 0, 'gpu_memory': '1G'", "gpu_memory: this needs a GPU"},
        {"'gpu_ids': []", "gpu_ids: the list is empty"},
        {"'pin': 'core'", "pin: \"core\" is not one of numa, cores, none"},
        {"'env': {'A B': 1}", "env.A B: a variable's name"},
        {"'env': {'A': [0]}", "env.A: expected text"},
        {"'umask': 89", "umask: \"89\" is not an octal"},
        {"'rlimits': {'nofile': '9:1'}", "rlimits.nofile: the soft limit"},
        {"'rlimits': {'nofiles': 1}", "rlimits.nofiles: unknown limit"},
        {"'ready': 'tcp'", "ready: tcp and http probe"},
        {"'ready': 'watchdog'", "ready: \"watchdog\" is not one of"},
        {"'ready': 'log:('", "ready: \"(\" is not a POSIX"},
        {"'ready': 'log:\\\\x30'", "ready: POSIX regular expressions have no \\x"},
        {"'health': 'http://a/b', 'port': 1", "health: expected a path"},
        {"'listen': ':80'", "listen: \":80\" is not an address"},
        {"'listen': 70000", "listen: the port"},
        {"'port': 65535, 'workers': 2", "port: the last worker's port"},
        {"'nodes': 2", "nodes: this is only for a gang"},
        {"'gang': true, 'nodes': 2, 'node_rank': 2", "node_rank: must be below nodes"},
        {"'workers': 1, 'worker_env_map': [{}, {}]", "worker_env_map[1]: there is no worker 1"},
        {"'after': 'b'", "after: there is no pool \"b\""},
        {"'listen': 80, 'with_gpu': {'command': 'exec 2>&1; b'}", "with_gpu: with listen"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *expected = memory_format("test.json:2: pools.a.%s", cases[i][1]);
        assert_false(load_keys(cases[i][0]));
        assert_int_equal(error.status, STATUS_USAGE);
        assert_contains(error.message, expected);
    }
}

TEST(pools_are_checked_together)
{
    static const char *const cases[][2] = {
        {"'after': 'b'}, 'b': {'command': 'x', 'after': 'a'", "(a after b after a)"},
        {"'listen': 80}, 'b': {'command': 'x', 'listen': 'localhost:80'", "pool a listens on"},
        {"}, 'b': {'with_gpu': {'command': 'x'}", "pools.b: there is no command"},
        {"}, 'b c': {'command': 'x'", "is not a name"},
        {"'workers': 100000}, 'b': {'command': 'x', 'workers': 1", "workers in all"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(load_keys(cases[i][0]));
        assert_contains(error.message, cases[i][1]);
    }
    AUTO_TEXT Text many = {0};
    for (int i = 0; i < LIMIT_POOLS; i++)
        text_format(&many, "}, 'p%d': {'command': 'x'", i);
    assert_false(load_keys(many.bytes));
    assert_contains(error.message, "the limit of 256 pools");
}

TEST(any_value_of_any_key_is_read_or_refused)
{
    static const char *const values[] = {"''",   "-1",  "true",       "[]",        "[null]",
                                         "[[]]", "{}",  "{'': null}", "{'a': {}}", "':'",
                                         "'-'",  "'@'", "1e300"};
    LIST_EACH(option, pool_options) {
        for (size_t i = 0; i < COUNT_OF(values); i++) {
            AUTO_FREE char *keys = memory_format("'%s': %s", option->key, values[i]);
            if (!load_keys(keys))
                assert_contains(error.message, "test.json:2: ");
        }
    }
}

TEST(top_level_flags_apply_over_the_file)
{
    save("test.json", quoted((char[]){"{'reserve': {'cpus': 1, 'memory': '10%'},"
                                      "'resources': {'a': 1, 'b': 1},"
                                      "'overrides': {'h': {'gpu_ids': []}},"
                                      "'pools': {'a': {'command': 'x'}}}"}));
    assert_true(load_with("test.json", "--reserve=memory=1G"));
    assert_int_equal(config->reserve.cpus, 1000);
    assert_int_equal(config->reserve.memory_percent, 0);
    assert_true(load_with("test.json", "--provide=a=5"));
    assert_int_equal(config->reserve.memory_percent, 10000);
    assert_int_equal(config->resources.count, 2);
    assert_int_equal(config->resources.items[0].count, 5);
    assert_true(config->overrides.items[0].gpu_ids_stated);
}

TEST(conf_d_adds_pools_in_name_order)
{
    save("drover.json", "{}");
    assert_false(load_with("drover.json", NULL));
    assert_contains(error.message, "has no pools");
    save("conf.d/2.json", "{\"pools\": {\"a\": {\"command\": \"x\"}}}");
    save("conf.d/1.json", "{\"pools\": {\"b\": {\"command\": \"x\", \"after\": \"a\"}}}");
    save("conf.d/.hidden.json", "?");
    save("conf.d/1.json.bak", "?");
    assert_true(load_with("drover.json", NULL));
    assert_string_equal(config->pools.items[0].name, "b");
    assert_in_folder(config->pools.items[1].directory, "/conf.d");

    save("conf.d/3.json", "{\"pools\": {\"a\": {\"command\": \"x\"}}}");
    assert_false(load_with("drover.json", NULL));
    assert_contains(error.message, "2.json:1: pools.a); rename one");
    save("conf.d/3.json", "{\"log_keep\": 1}");
    assert_false(load_with("drover.json", NULL));
    assert_contains(error.message, "can only add pools");
}

TEST(the_installed_example_loads)
{
    assert_true(load_with(DROVER_SOURCE_DIR "/conf/drover.json", NULL));
}

TEST(the_manual_lists_every_key)
{
    AUTO_TEXT Text manual = {0};
    assert_true(input_read(DROVER_SOURCE_DIR "/docs/config.md", LIMIT_FILE_SIZE, &manual, &error));
    const OptionTable *tables[] = {&top_options, &pool_options};
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        LIST_EACH(option, *tables[i]) {
            AUTO_FREE char *key = memory_format("`%s`", option->key);
            assert_contains(manual.bytes, key);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bare_pool_has_the_documented_defaults),
        cmocka_unit_test(some_defaults_follow_other_keys),
        cmocka_unit_test(values_take_several_forms),
        cmocka_unit_test(paths_start_from_the_file),
        cmocka_unit_test(a_bad_pool_key_is_named_with_its_line),
        cmocka_unit_test(pools_are_checked_together),
        cmocka_unit_test(any_value_of_any_key_is_read_or_refused),
        cmocka_unit_test(top_level_flags_apply_over_the_file),
        cmocka_unit_test(conf_d_adds_pools_in_name_order),
        cmocka_unit_test(the_installed_example_loads),
        cmocka_unit_test(the_manual_lists_every_key),
    };
    return cmocka_run_group_tests(tests, enter_folder, remove_folder);
}
