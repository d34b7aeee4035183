#include "rig.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "drover/config/invocation.h"
#include "drover/control/protocol.h"
#include "drover/machine/discovery.h"
#include "drover/schedule/schedule.h"

Rig rig;

static Label name_of(const WorkerPlan *plan)
{
    Label name;
    bool first = string_equal(plan->command.items[0], "v1");
    snprintf(name.text, sizeof name.text, "%s:%d%s%s", plan->pool->config->name, plan->index,
             first ? "" : "/", first ? "" : plan->command.items[0]);
    return name;
}

static void trace(const Action *action)
{
    static const char *const verbs[ACTION_KIND_COUNT] = {
        [ACTION_LAUNCH] = "launch", [ACTION_SIGNAL] = "signal", [ACTION_STOP] = "stop",
        [ACTION_KILL] = "kill",     [ACTION_ANSWER] = "answer", [ACTION_EXIT] = "exit"};
    if (action->kind == ACTION_NOTE || action->kind == ACTION_EXIT)
        text_format(&rig.notes, "%s\n", action->text);
    if (action->kind == ACTION_ANSWER)
        text_format(&rig.answers, "%s\n", action->text);
    if (!verbs[action->kind])
        return;
    text_add(&rig.trace, rig.trace.length ? ", " : "");
    if (rig.now != rig.traced_at)
        text_format(&rig.trace, "at %s ", quantity_time(rig.now).text);
    rig.traced_at = rig.now;
    if (action->worker)
        text_format(&rig.trace, "%s %s", verbs[action->kind], name_of(action->worker->plan).text);
    else
        text_format(&rig.trace, "%s %d", verbs[action->kind], action->number);
    if (action->worker && action->number && action->number != SIGTERM)
        text_format(&rig.trace, " %s", quantity_signal(action->number).text);
}

void rig_forget(void)
{
    text_free(&rig.trace);
    rig.trace = (Text){0};
}

int rig_open(void **state __attribute__((unused)))
{
    rig = (Rig){.supervisor = supervisor_new(), .nodes = 1, .observe = trace};
    rig_use_machine("{'cpus': 8, 'memory': '64G', 'gpus': 2}");
    return 0;
}

static void free_tree(FakeTree *tree)
{
    arena_release(tree->plan->pool->plan->arena);
    free(tree);
}

int rig_close(void **state __attribute__((unused)))
{
    LIST_EACH(tree, rig.trees)
        free_tree(*tree);
    free(rig.trees.items);
    supervisor_free(rig.supervisor);
    rig_use_file(NULL);
    arena_release(rig.machine->arena);
    text_free(&rig.trace);
    text_free(&rig.answers);
    text_free(&rig.notes);
    rig = (Rig){0};
    return 0;
}

/* Returns a descriptor to close once `path` has been read. */
static int save(const char *json, Label *path)
{
    AUTO_FREE char *text = memory_copy_string(json);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    int descriptor = memfd_create("json", MFD_CLOEXEC);
    assert_int_equal(write(descriptor, text, strlen(text)), strlen(text));
    snprintf(path->text, sizeof path->text, "/proc/self/fd/%d", descriptor);
    return descriptor;
}

void rig_use_machine(const char *json)
{
    Label path;
    Error error;
    int descriptor = save(json, &path);
    arena_release(rig.machine ? rig.machine->arena : NULL);
    if (!(rig.machine = machine_read(path.text, &error)))
        fail_msg("%s", error.message);
    close(descriptor);
}

static const Config *load_with(const char *arguments)
{
    AUTO_ARENA Arena *arena = arena_new();
    LIST(char *) words = {0};
    for (char *rest = arena_format(arena, "drover run %s", arguments); rest;)
        LIST_PUSH(arena, &words, strsep(&rest, " "));
    Error error;
    Invocation *invocation = invocation_parse(words.count, words.items, &error);
    const Config *config = invocation ? config_load(invocation, &error) : NULL;
    if (!config)
        fail_msg("%s", error.message);
    arena_release(invocation ? invocation->arena : NULL);
    return config;
}

const Config *rig_load(const char *json)
{
    Label path;
    int descriptor = save(json, &path);
    AUTO_FREE char *arguments = memory_format("--config %s", path.text);
    const Config *config = load_with(arguments);
    close(descriptor);
    return config;
}

void rig_use_file(const Config *config)
{
    if (config)
        arena_retain(config->arena);
    arena_release(rig.file ? rig.file->arena : NULL);
    rig.file = config;
}

static void launch(Worker *worker)
{
    assert_null(worker->process);
    FakeTree *tree = worker->process = NEW(FakeTree);
    *tree = (FakeTree){.worker = worker, .plan = worker->plan, .pid = ++rig.last_pid};
    arena_retain(tree->plan->pool->plan->arena);
    LIST_PUSH(NULL, &rig.trees, tree);
}

static void carry_out(const Action *action)
{
    if (action->kind == ACTION_LAUNCH) {
        launch(action->worker);
    } else if (action->worker) {
        FakeTree *tree = action->worker->process;
        assert_non_null(tree);
        if (action->kind == ACTION_STOP || action->kind == ACTION_KILL)
            tree->signal = action->kind == ACTION_KILL ? SIGKILL : action->number;
    } else if (action->kind == ACTION_PLAN) {
        assert_false(rig.plan_due);
        rig.plan_due = true;
        rig.plan_for = action->number;
    }
    rig.exited |= action->kind == ACTION_EXIT;
}

void rig_send(Event event)
{
    Actions actions = supervisor_handle(rig.supervisor, event, rig.now);
    LIST_EACH(action, actions) {
        rig.observe(action);
        carry_out(action);
    }
}

static const Plan *make_plan(const Config *config, Error *error)
{
    AUTO_ARENA Arena *arena = arena_new();
    AUTO_ARENA Arena *scratch = arena_new();
    const Standing *standing = supervisor_standing(rig.supervisor, config, scratch);
    PoolInput *pools = ARENA_NEW(arena, PoolInput, (size_t)config->pools.count);
    for (int i = 0; i < config->pools.count; i++) {
        pools[i].standing = &standing[i];
        if (config->pools.items[i].gang)
            pools[i].rendezvous = (Rendezvous){rig.nodes, 0, "127.0.0.1", 29500, "run"};
    }
    ScheduleInput input = {arena, config, rig.machine, "rig", .pools = pools};
    ScheduleNeeds needs;
    return schedule(&input, &needs, error);
}

void rig_plan(void)
{
    rig.plan_due = false;
    if (supervisor_is_stopping(rig.supervisor))
        return;
    const Plan *last = supervisor_plan(rig.supervisor);
    const Config *config = last && rig.plan_for != TASK_RELOAD ? last->config : rig.file;
    Error error = {STATUS_USAGE, "the file is broken"};
    const Plan *plan = config ? make_plan(config, &error) : NULL;
    rig_send((Event){.kind = EVENT_PLANNED, .plan = plan, .error = &error});
    arena_release(plan ? plan->arena : NULL);
}

bool rig_answer_first_check(void)
{
    for (const Pool *pool = supervisor_pools(rig.supervisor); pool; pool = pool->next) {
        if (pool->plan->preempt_check.count > 0 && !pool->checked) {
            rig_send((Event){.kind = EVENT_PREEMPTED, .text = pool->name});
            return true;
        }
    }
    return false;
}

void rig_start_tree(FakeTree *tree)
{
    tree->started = true;
    rig_send((Event){EVENT_STARTED, tree->worker, .pid = tree->pid, .keeper = tree->pid});
}

void rig_end_tree(FakeTree *tree, ProcessEnd end)
{
    tree->ended = true;
    rig_send((Event){EVENT_ENDED, tree->worker, .end = end});
}

void rig_remove_tree(FakeTree *tree)
{
    AUTO_FREE char *last_stderr = memory_format("%s says goodbye", name_of(tree->plan).text);
    Worker *worker = tree->worker;
    int kept = 0;
    LIST_EACH(other, rig.trees)
        if (*other != tree)
            rig.trees.items[kept++] = *other;
    rig.trees.count = kept;
    free_tree(tree);
    worker->process = NULL;
    rig_send((Event){EVENT_GONE, worker, .text = last_stderr});
}

/* True if the tree did something. */
static bool behave(FakeTree *tree)
{
    bool obeys = tree->signal == SIGKILL || (tree->signal && !tree->deaf);
    if (!tree->started && !tree->ended)
        rig_start_tree(tree);
    else if (obeys && !tree->ended && !tree->stuck)
        rig_end_tree(tree, (ProcessEnd){.signal = tree->signal});
    else if (tree->ended && !tree->stuck)
        rig_remove_tree(tree);
    else
        return false;
    return true;
}

void rig_settle(void)
{
    for (int i = 0; rig.plan_due || i < rig.trees.count;) {
        bool planned = rig.plan_due;
        if (planned)
            rig_plan();
        while (planned && rig_answer_first_check())
            ;
        i = planned || behave(rig.trees.items[i]) ? 0 : i + 1;
    }
}

void rig_event(Event event)
{
    rig_send(event);
    rig_settle();
}

static void adopt(const Config *config)
{
    rig_use_file(config);
    arena_release(config ? config->arena : NULL);
}

void rig_run(const char *json)
{
    adopt(rig_load(json));
    rig_event((Event){.kind = EVENT_TIME});
}

void rig_run_flags(const char *flags)
{
    AUTO_FREE char *arguments = memory_format("%s -- v1", flags);
    adopt(load_with(arguments));
    rig_event((Event){.kind = EVENT_TIME});
}

void rig_reload(const char *json)
{
    adopt(json ? rig_load(json) : NULL);
    rig_command(TASK_RELOAD, NULL, 0);
}

void rig_command(TaskKind kind, const char *target, int number)
{
    ControlRequest request = {.index = -1};
    Error error;
    assert_true(!target || control_parse_target(target, &request, &error));
    Task task = {kind, ++rig.last_client, .index = request.index, .number = number};
    memcpy(task.pool, request.pool, sizeof task.pool);
    rig_event((Event){.kind = EVENT_TASK, .task = &task});
}

void rig_wait(Millis time)
{
    Millis end = rig.now + time;
    while (supervisor_deadline(rig.supervisor) <= end) {
        rig.now = supervisor_deadline(rig.supervisor);
        rig_event((Event){.kind = EVENT_TIME});
    }
    rig.now = end;
}

FakeTree *rig_tree(const char *name)
{
    LIST_EACH(tree, rig.trees)
        if (string_equal(name_of((*tree)->plan).text, name))
            return *tree;
    fail_msg("%s is not running; the trace is: %s", name, text_string(&rig.trace));
    abort();
}

void rig_tell(const char *name, EventKind kind)
{
    rig_event((Event){.kind = kind, .worker = rig_tree(name)->worker});
}

void rig_exit(const char *name, int code)
{
    rig_end_tree(rig_tree(name), (ProcessEnd){.code = code});
    rig_settle();
}

Pool *rig_pool(const char *name)
{
    Error unused;
    return supervisor_find(rig.supervisor, name, -1, &unused);
}

const char *rig_states(const char *name)
{
    static char states[256];
    AUTO_TEXT Text text = {0};
    const Pool *pool = rig_pool(name);
    for (int index = 0; pool && index < pool_extent(pool); index++) {
        const Worker *worker = index < pool->slots.count ? pool->slots.items[index]->worker : NULL;
        text_format(&text, "%s%s", index ? " " : "",
                    worker && worker->stuck ? "stuck"
                                            : worker_state_name(worker ? worker->state : 0));
    }
    snprintf(states, sizeof states, "%s", text_string(&text));
    return states;
}
