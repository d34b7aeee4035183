/*
 * Random events against the supervision core, with what must hold checked from outside it.
 * `test_simulation FIRST COUNT` runs other seeds.
 */
#include "rig.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { EVENTS_PER_SEED = 1000, LEAST_EVENTS = 1000000, CONFIGS = 6, MOST_COMMANDS = 4096 };
enum { CALM_STEP = 500, CALM_STEPS = 20000 };

static const char *const names[] = {"a", "b", "c"};

static struct Simulation {
    int seed;
    uint64_t random;
    const Config *configs[CONFIGS];
    const char *policies[COUNT_OF(names)]; /* the same in all, to tell who may give up */
    /* What the last good config provides, and the one that a reload rolls to. */
    int64_t licences, offered_licences;
    int answers[MOST_COMMANDS + 1], unanswered;
    bool launched_now[COUNT_OF(names)]; /* by the event being handled */
    int pace;                           /* how seldom things go wrong */
} sim;

static long events;
static int first_seed, seeds; /* no count: until LEAST_EVENTS */

#define REQUIRE(condition)                                                          \
    do {                                                                            \
        if (!(condition))                                                           \
            fail_msg("seed %d at %ld ms: %s", sim.seed, (long)rig.now, #condition); \
    } while (0)

#define PICK(...) pick((const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

static int roll(int bound)
{
    return random_below(&sim.random, bound);
}

static const char *pick(const char *const *choices, size_t count)
{
    return choices[roll((int)count)];
}

/* `shift` hands the ranges of ports round among the pools. */
static void write_pool(Text *out, int at, int shift, const char *after)
{
    text_format(out, "'%s': {'command': ['%s'], 'stable_after': 2, 'stop_timeout': 3, ", names[at],
                PICK("v1", "v1", "v2"));
    text_add(out, "'start_timeout': 8, 'preempt_check': 'check', 'preempt_timeout': 4, ");
    text_add(out, PICK("", "'workers': 1, ", "'workers': 2, ", "'workers': 2, ", "'workers': 3, "));
    text_add(out, PICK("", "", "'cpus': 1, ", "'cpus': 2, ", "'memory': '20G', "));
    text_add(out, PICK("", "", "", "'gpus': 1, ", "'gpus': 0.5, ", "'gpus': 0.25, "));
    text_add(out, PICK("", "", "'resources': {'licence': 1}, "));
    text_add(out, PICK("", "'ready': 'notify', "));
    text_add(out, PICK("", "", "", "'health': 'watchdog', 'health_timeout': 9, "));
    text_add(out, PICK("", "", "", "", "'max_age': 60, "));
    text_add(out, sim.policies[at]);
    if (roll(4) == 0)
        text_add(out, "'gang': true, ");
    else
        text_add(out, PICK("", "", "", "'rollout': 'overlap', ", "'rollout': 'replace', "));
    if (roll(3) == 0)
        text_format(out, "'port': %d, ", 9000 + 100 * ((at + shift) % 3) + roll(3));
    else if (roll(2) == 0)
        text_format(out, "'listen': %d, ", 8000 + at);
    if (after && roll(3) == 0)
        text_format(out, "'after': ['%s'], ", after);
    text_add(out, "}, ");
}

static const Config *random_config(void)
{
    AUTO_TEXT Text text = {0};
    text_format(&text, "{'resources': {'licence': %d}, 'pools': {", 2 + roll(4));
    const char *before = NULL;
    for (int i = 0, first = roll(3); i < 3; i++) {
        int at = (first + i) % 3;
        if (i == 0 || roll(3) > 0) {
            write_pool(&text, at, first, before);
            before = names[at];
        }
    }
    text_add(&text, "}}");
    return rig_load(text.bytes);
}

static const PoolConfig *config_of(const WorkerPlan *plan)
{
    return plan->pool->config;
}

static bool same_pool(const WorkerPlan *left, const WorkerPlan *right)
{
    return string_equal(config_of(left)->name, config_of(right)->name);
}

static bool same_slot(const WorkerPlan *left, const WorkerPlan *right)
{
    return same_pool(left, right) && left->index == right->index;
}

static bool may_overlap(const WorkerPlan *plan)
{
    const PoolConfig *config = config_of(plan);
    return config->rollout == ROLLOUT_OVERLAP ||
           (config->rollout == ROLLOUT_AUTO && config->listen.kind && !config->port);
}

static int64_t amount_of(const WorkerPlan *plan, const Claim *account)
{
    const Claim *claim = claim_find(plan->claims, account);
    return claim ? claim->amount : 0;
}

/* What a worker adds to the first `trees`. Under `rollout: overlap` a slot's two count once. */
static int64_t added_by(const WorkerPlan *plan, int trees, const Claim *account)
{
    int64_t amount = amount_of(plan, account);
    for (int i = 0; amount > 0 && i < trees; i++) {
        const WorkerPlan *other = rig.trees.items[i]->plan;
        if (same_slot(plan, other) && (config_of(plan)->rollout == ROLLOUT_OVERLAP ||
                                       config_of(other)->rollout == ROLLOUT_OVERLAP))
            amount -= amount_of(other, account);
    }
    return amount > 0 ? amount : 0;
}

static void check_room(const WorkerPlan *plan, const Claim *account)
{
    const int64_t capacities[] = {
        [CLAIM_CPUS] = 8 * CPU_WHOLE,
        [CLAIM_MEMORY] = MEBIBYTE << 16,
        [CLAIM_GPU] = GPU_WHOLE,
        [CLAIM_RESOURCE] =
            sim.licences > sim.offered_licences ? sim.licences : sim.offered_licences,
        [CLAIM_PORT] = 1,
    };
    int64_t added = added_by(plan, rig.trees.count, account), held = 0;
    for (int i = 0; i < rig.trees.count; i++)
        held += added_by(rig.trees.items[i]->plan, i, account);
    REQUIRE(added == 0 || held + added <= capacities[account->kind]);
}

static void check_launch(const WorkerPlan *plan)
{
    REQUIRE(!rig.exited);
    LIST_EACH(claim, plan->claims)
        check_room(plan, claim);
    bool *launched_now = &sim.launched_now[config_of(plan)->name[0] - 'a'];
    int siblings = 0;
    LIST_EACH(tree, rig.trees) {
        const WorkerPlan *other = (*tree)->plan;
        if (same_slot(plan, other))
            REQUIRE(++siblings == 1 && (may_overlap(plan) || may_overlap(other)));
        /* A generation is launched all at once, and only when the last has gone. */
        if (config_of(plan)->gang && same_pool(plan, other))
            REQUIRE(*launched_now && (*tree)->worker->slot->restarts ==
                                         rig_pool(config_of(plan)->name)->slots.items[0]->restarts);
    }
    *launched_now = true;
}

static void observe(const Action *action)
{
    if (action->kind == ACTION_LAUNCH) {
        check_launch(action->worker->plan);
    } else if (action->kind == ACTION_ANSWER) {
        REQUIRE(++sim.answers[action->client] == 1);
        sim.unanswered--;
    } else if (action->kind == ACTION_PROGRESS) {
        REQUIRE(sim.answers[action->client] == 0);
    } else if (action->kind == ACTION_SETTLED) {
        sim.licences = supervisor_plan(rig.supervisor)->config->resources.items[0].count;
        sim.offered_licences = 0;
    } else if (action->kind == ACTION_EXIT) {
        REQUIRE(!rig.exited && sim.unanswered == 0);
        LIST_EACH(tree, rig.trees)
            REQUIRE((*tree)->worker->stuck);
    }
}

/* Comes before each event. */
static void count_event(void)
{
    events++;
    memset(sim.launched_now, 0, sizeof sim.launched_now);
}

static void send_event(Event event)
{
    count_event();
    rig_send(event);
}

static void plan(void)
{
    count_event();
    if (rig.file && (rig.plan_for == TASK_RELOAD || !sim.licences))
        sim.offered_licences = rig.file->resources.items[0].count;
    rig_plan();
}

static void pass_time(Millis most)
{
    Millis deadline = supervisor_deadline(rig.supervisor);
    rig.now =
        deadline < rig.now + most ? (deadline > rig.now ? deadline : rig.now) : rig.now + most;
    send_event((Event){.kind = EVENT_TIME});
}

/* The next step of a tree that does as it should. */
static void behave(FakeTree *tree)
{
    Worker *worker = tree->worker;
    bool awaited = worker->state == WORKER_STARTING && tree->plan->ready.kind == PROBE_NOTIFY;
    count_event();
    if (!tree->started && !tree->ended)
        rig_start_tree(tree);
    else if (tree->ended && !tree->stuck)
        rig_remove_tree(tree);
    else if (!tree->stuck && (tree->signal == SIGKILL || (tree->signal && !tree->deaf)))
        rig_end_tree(tree, (ProcessEnd){.signal = tree->signal});
    else if (tree->held_back)
        rig_send((Event){EVENT_HELD_BACK, worker, .flag = tree->held_back = false});
    else if (awaited)
        rig_send((Event){.kind = EVENT_READY, .worker = worker});
    else
        rig_send((Event){.kind = EVENT_HEALTHY, .worker = worker});
}

static void misbehave(FakeTree *tree)
{
    int fault = roll(12);
    count_event();
    if (fault < 6 && !tree->ended)
        rig_end_tree(tree, tree->started ? (ProcessEnd){.code = roll(3)}
                                         : (ProcessEnd){.failed_at = STAGE_EXEC, .cause = 2});
    else if (fault < 8)
        rig_send((Event){EVENT_HELD_BACK, tree->worker, .flag = tree->held_back = true});
    else
        rig_send((Event){.kind = roll(2) ? EVENT_OVER_LIMIT : EVENT_READY, .worker = tree->worker});
}

static void move_tree(void)
{
    FakeTree *tree = rig.trees.items[roll(rig.trees.count)];
    if (roll(sim.pace * 4) == 0)
        tree->deaf = true;
    if (roll(sim.pace * 4) == 0)
        tree->stuck = !tree->stuck && roll(2);
    if (roll(sim.pace) == 0)
        misbehave(tree);
    else
        behave(tree);
}

static void command(void)
{
    static const TaskKind kinds[] = {TASK_START,   TASK_START, TASK_STOP,   TASK_SIGNAL,
                                     TASK_RESTART, TASK_SCALE, TASK_RELOAD, TASK_RELOAD};
    Task task = {kinds[roll(COUNT_OF(kinds))], .index = -1};
    task.no_wait = roll(4) == 0;
    task.number = task.kind == TASK_SCALE ? roll(6) - 1 : SIGUSR2;
    if (task.kind == TASK_RELOAD)
        rig_use_file(roll(10) ? sim.configs[roll(CONFIGS)] : NULL);
    else
        snprintf(task.pool, sizeof task.pool, "%s", names[roll(3)]);
    if (task.kind <= TASK_RESTART && roll(3) == 0)
        task.index = roll(3);
    if (roll(10) > 0) {
        task.client = ++rig.last_client;
        sim.unanswered++;
    }
    send_event((Event){.kind = EVENT_TASK, .task = &task});
}

static void fail_plan(void)
{
    rig.plan_due = false;
    send_event((Event){.kind = EVENT_PLANNED, .error = &(Error){STATUS_FAILED, "no plan"}});
}

static void preempt(const char *pool, bool flag)
{
    send_event((Event){.kind = EVENT_PREEMPTED, .text = pool, .flag = flag});
}

static void step(void)
{
    /* Events also come when a deadline has just passed. */
    rig.now += roll(20);
    if (rig.plan_due && roll(2))
        sim.licences &&roll(10) == 0 ? fail_plan() : plan();
    else if (roll(supervisor_activity(rig.supervisor) ? 60 : 12) == 0)
        command();
    else if (roll(sim.pace * 4) == 0)
        preempt(names[roll(3)], roll(3) == 0);
    else if (roll(EVENTS_PER_SEED * 4) == 0)
        send_event((Event){.kind = roll(3) ? EVENT_SHUT_DOWN : EVENT_KILL_ALL, .signal = SIGTERM});
    else if (rig.trees.count > 0 && roll(6) > 0)
        move_tree();
    else
        pass_time(50 + roll(2000));
}

static bool is_as_wanted(const Slot *slot)
{
    const Worker *worker = slot->worker;
    if (slot->previous || worker->plan != slot->pool->plan->workers.items[slot->index])
        return false;
    const PoolConfig *config = config_of(worker->plan);
    if (slot->stopped_by_hand)
        return worker->state >= WORKER_STOPPED;
    if (worker->state == WORKER_FINISHED)
        return config->restart != RESTART_ALWAYS ||
               (config->gang && slot->pool->counts[WORKER_READY] > 0);
    if (worker->state == WORKER_FAILED)
        return config->restart == RESTART_NEVER || config->max_restarts == 1 ||
               !worker->gave_up_with;
    if (worker->state != WORKER_WAITING)
        return worker->state == WORKER_READY;
    LIST_EACH(name, config->after)
        if (!pool_is_healthy(rig_pool(*name)))
            return true;
    return false;
}

static bool all_as_wanted(void)
{
    for (const Pool *pool = supervisor_pools(rig.supervisor); pool; pool = pool->next) {
        if (!pool->listed || pool->slots.count != pool->plan->workers.count)
            return false;
        LIST_EACH(slot, pool->slots)
            if (!is_as_wanted(*slot))
                return false;
    }
    return !supervisor_is_stopping(rig.supervisor) && !supervisor_activity(rig.supervisor);
}

static bool all_answered(void)
{
    return sim.unanswered == 0 && !rig.plan_due;
}

static bool has_exited(void)
{
    return rig.exited;
}

/* Whether only what recurs by design is left to wake the daemon. */
static bool is_idle(void)
{
    for (const Pool *pool = supervisor_pools(rig.supervisor); pool; pool = pool->next) {
        const PoolConfig *config = pool->plan->config;
        bool watched = config->max_age || config->health.kind != PROBE_NONE;
        if (pool_is_unplaced(pool) || (watched && pool->counts[WORKER_READY] > 0))
            return true;
    }
    return supervisor_deadline(rig.supervisor) == NEVER;
}

static void dump(void)
{
    for (const Pool *pool = supervisor_pools(rig.supervisor); pool; pool = pool->next)
        print_message("%s: %s\n", pool->name, rig_states(pool->name));
}

/* Without new faults or commands. */
static void calm_until(bool (*reached)(void), const char *goal)
{
    for (int steps = 0; !rig.exited && !reached(); steps++) {
        if (steps == CALM_STEPS) {
            dump();
            fail_msg("seed %d never %s", sim.seed, goal);
        }
        if (rig.plan_due)
            plan();
        rig_answer_first_check();
        for (int i = rig.trees.count - 1; i >= 0; i--)
            behave(rig.trees.items[i]);
        pass_time(CALM_STEP);
    }
}

static void check_books_are_empty(void)
{
    const Ledger *ledger = supervisor_ledger(rig.supervisor);
    ClaimList capacity = supervisor_capacity(rig.supervisor);
    REQUIRE(rig.trees.count > 0 || ledger_fits(ledger, capacity));
}

static void recover(void)
{
    calm_until(all_answered, "answered all commands");
    LIST_EACH(tree, rig.trees)
        (*tree)->stuck = false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        preempt(names[i], false);
    calm_until(all_as_wanted, "reached the wanted state");
    calm_until(is_idle, "became idle");
    send_event((Event){.kind = EVENT_SHUT_DOWN, .signal = SIGTERM});
    calm_until(has_exited, "exited");
    check_books_are_empty();
}

static void simulate(int seed)
{
    rig_open(NULL);
    rig.observe = observe;
    sim = (struct Simulation){.seed = seed, .random = (uint64_t)seed};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        sim.policies[i] =
            PICK("'restart': 'never', ", "'max_restarts': 1, ", "'max_restarts': 9999, ",
                 "'max_restarts': 9999, ", "'restart': 'always', 'max_restarts': 9999, ",
                 "'restart': 'always', 'max_restarts': 9999, ");
    for (int i = 0; i < CONFIGS; i++)
        sim.configs[i] = random_config();
    sim.pace = 8 << roll(5);
    rig_use_file(sim.configs[0]);
    send_event((Event){.kind = EVENT_TIME});
    for (int steps = roll(2 * EVENTS_PER_SEED); steps > 0 && !rig.exited; steps--)
        step();
    recover();
    for (int i = 0; i < CONFIGS; i++)
        arena_release(sim.configs[i]->arena);
    rig_close(NULL);
}

TEST(random_events_break_no_promise)
{
    int count = 0;
    for (; seeds ? count < seeds : events < LEAST_EVENTS; count++)
        simulate(first_seed + count);
    print_message("%ld events from %d seeds\n", events, count);
}

int main(int argc, char **argv)
{
    if (argc == 3) {
        first_seed = (int)strtol(argv[1], NULL, 10);
        seeds = (int)strtol(argv[2], NULL, 10);
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_events_break_no_promise)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
