/* A config file, through to its plan and report on a small machine; and shell lines. */
#include <sys/mman.h>

#include "drover/base/file.h"
#include "drover/base/json.h"
#include "drover/base/shell.h"
#include "drover/config/invocation.h"
#include "drover/control/report.h"
#include "drover/schedule/schedule.h"
#include "fuzz.h"
#include "machine/building.h"

/* More only make each run slow. */
enum { MOST_WORKERS = 200 };

static const char small_machine[] =
    "{\"host\": \"host\", \"cpus\": 8, \"memory\": \"16G\", \"nodes\": ["
    "{\"id\": 0, \"memory\": \"8G\", \"cores\": [[0, 4], [1, 5]]},"
    "{\"id\": 1, \"memory\": \"8G\", \"cores\": [[2, 6], [3, 7]]}], \"gpus\": ["
    "{\"index\": 0, \"uuid\": \"GPU-a\", \"name\": \"T4\", \"memory\": \"16G\", \"node\": 0},"
    "{\"index\": 1, \"uuid\": \"GPU-b\", \"name\": \"T4\", \"memory\": \"16G\", \"node\": 1},"
    "{\"index\": 3, \"uuid\": \"MIG-c\", \"name\": \"H100\", \"mig\": true}]}";

/* The shell gets the line as it was typed, with at most an `exec` put in. */
static void check_shell_line(Sample sample)
{
    const char *typed = sample.string, *run = shell_command(sample.arena, typed).items[2];
    REQUIRE(!shell_is_simple(arena_format(sample.arena, "first; %s", typed)));
    if (!shell_is_simple(typed)) {
        REQUIRE(string_equal(run, typed));
        return;
    }
    for (; !string_equal(string_after(run, "exec "), typed); run++, typed++)
        REQUIRE(*typed && *run == *typed);
}

static void check_worker(const WorkerPlan *worker, int index)
{
    REQUIRE(worker->index == index);
    REQUIRE(worker->command.count > 0);
    REQUIRE(worker->threads >= 1 && worker->cpus >= 0 && worker->memory >= 0);
    REQUIRE(worker->port >= 0 && worker->port <= UINT16_MAX);
    REQUIRE(worker->cpu_list.count > 0);
    LIST_EACH(cpu, worker->cpu_list)
        REQUIRE(*cpu >= 0 && *cpu < machine_cpu_count(worker->pool->plan->machine));
}

/* No account is overdrawn, and a pool has all of its workers or says what it lacks. */
static int check_pools(const Plan *plan)
{
    int workers = 0;
    bool fits = true;
    Ledger *ledger = ledger_new();
    ledger_set_capacity(ledger, plan->capacity);
    LIST_EACH(pool, plan->pools) {
        fits &= pool->missing.count == 0;
        workers += pool->workers.count;
        REQUIRE(pool->workers.count == (pool->missing.count ? 0 : pool->wanted));
        for (int index = 0; index < pool->workers.count; index++) {
            const WorkerPlan *worker = pool->workers.items[index];
            check_worker(worker, index);
            REQUIRE(ledger_fits(ledger, worker->claims));
            ledger_take(ledger, worker->claims);
        }
    }
    ledger_free(ledger);
    REQUIRE(plan->fits == fits);
    return workers;
}

static void check_report(const Plan *plan)
{
    AUTO_FREE char *report = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&report, &length);
    report_plan(out, plan);
    fclose(out);
    AUTO_JSON cJSON *json = cJSON_ParseWithOpts(report, NULL, true);
    REQUIRE(json);
}

/* Answers what `schedule` asks for with empty dotenv files, and a strategy's one worker. */
static const Plan *finish_plan(ScheduleInput *input, PoolInput *pools, Error *error)
{
    static Environment no_variables;
    static const EnvironmentMap one_worker = {&no_variables, 1, 1};
    for (ScheduleNeeds needs;;) {
        const Plan *plan = schedule(input, &needs, error);
        if (!plan || needs.env_files.count + needs.strategies.count == 0)
            return plan;
        LIST_EACH(path, needs.env_files)
            LIST_PUSH(input->arena, &input->env_files,
                      (EnvFile){.path = arena_copy_string(input->arena, *path)});
        LIST_EACH(pool, needs.strategies)
            pools[*pool].strategy_answer = &one_worker;
        arena_release(plan->arena);
    }
}

static void check_plan(Arena *arena, const Config *config)
{
    Error error;
    Machine *machine = fuzz_new_machine(arena);
    machine->driver = DRIVER_ANSWERED;
    REQUIRE(machine_fill_from_json(machine, small_machine, strlen(small_machine), "", &error));
    PoolInput *pools = ARENA_NEW(arena, PoolInput, (size_t)config->pools.count);
    for (int i = 0; i < config->pools.count; i++) {
        if (config->pools.items[i].workers > MOST_WORKERS)
            return;
        if (config->pools.items[i].gang)
            pools[i].rendezvous = (Rendezvous){1, 0, "127.0.0.1", 29500, "run"};
    }
    ScheduleInput input = {
        .arena = arena, .config = config, .machine = machine, .name = "name", .pools = pools};
    const Plan *plan = finish_plan(&input, pools, &error);
    if (!plan) {
        fuzz_check_refusal(&error, "");
        return;
    }
    if (check_pools(plan) <= MOST_WORKERS)
        check_report(plan);
    arena_release(plan->arena);
}

void fuzz_check(Sample sample)
{
    check_shell_line(sample);
    /* "@FILE" would have the loader read files that are not this target's. */
    if (strchr(sample.string, '@') || strstr(sample.string, "\\u0040"))
        return;
    AUTO_CLOSE int file = memfd_create("config", MFD_CLOEXEC);
    fuzz_fill_file(file, sample.bytes, sample.length);
    char *path = arena_format(sample.arena, "/proc/self/fd/%d", file);
    Error error;
    Invocation *invocation =
        invocation_parse(4, (char *[]){"drover", "plan", "--config", path, NULL}, &error);
    Config *config = config_load(invocation, &error);
    arena_release(invocation->arena);
    if (!config) {
        fuzz_check_refusal(&error, path);
        return;
    }
    check_plan(sample.arena, config);
    arena_release(config->arena);
}
