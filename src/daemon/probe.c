/* `ready` and `health`: each tells the core of its successes. The core keeps the deadlines. */
#include <regex.h>
#include <string.h>
#include <sys/stat.h>

#include "chore.h"
#include "drover/base/shell.h"
#include "drover/process/errand.h"
#include "port_check.h"
#include "state.h"

/* Readiness is asked for often at first, and less often the longer it takes. */
enum { FIRST_PAUSE = 20, LONGEST_PAUSE = 500 };

#define NO_ANSWER "no answer"

/* One look at a heartbeat file. On a file server that hangs, it may outlast its prober. */
typedef struct {
    Prober *prober; /* NULL once nobody waits for it */
    char *path;
    struct timespec changed; /* zero if there is no such file */
} Look;

struct Prober {
    uv_timer_t timer; /* between attempts, and as their timeout */
    Run *run;
    Millis pause;
    Errand *errand;
    PortCheck *check;
    Look *look;
    struct timespec changed; /* as of the last look */
    bool has_looked;
    Text fault; /* of the last attempt that has ended */
    bool has_pattern;
    regex_t pattern;
};

static const Probe *probe_of(const Worker *worker)
{
    static const Probe none = {.kind = PROBE_NONE};
    if (worker->state == WORKER_STARTING)
        return &worker->plan->ready;
    return worker->state == WORKER_READY ? &worker->plan->health : &none;
}

void probe_succeed(Run *run, ProbeKind kind)
{
    if (probe_of(run->worker)->kind == kind)
        run_tell(run, run->worker->state == WORKER_STARTING ? EVENT_READY : EVENT_HEALTHY);
}

static void attempt(uv_timer_t *timer);

static void end_attempt(Prober *prober)
{
    if (prober->errand)
        errand_cancel(prober->errand);
    if (prober->check)
        port_check_close(prober->check);
    if (prober->look)
        prober->look->prober = NULL;
    prober->errand = NULL;
    prober->check = NULL;
    prober->look = NULL;
}

/* A healthy worker must not run out of time between two probes. */
static Millis health_pause(const Worker *worker)
{
    const PoolConfig *config = worker->plan->pool->config;
    Millis longest = config->health_timeout / 3 + 1;
    return config->health_interval * 2 > config->health_timeout ? longest : config->health_interval;
}

static void on_outcome(void *context, const char *fault)
{
    Prober *prober = context;
    const Worker *worker = prober->run->worker;
    text_truncate(&prober->fault, 0);
    text_add(&prober->fault, fault ? fault : "");
    end_attempt(prober);
    Millis pause = worker->state == WORKER_READY ? health_pause(worker) : prober->pause;
    prober->pause = prober->pause * 3 / 2 < LONGEST_PAUSE ? prober->pause * 3 / 2 : LONGEST_PAUSE;
    uv_timer_start(&prober->timer, attempt, (uint64_t)pause, 0);
    if (!fault)
        probe_succeed(prober->run, probe_of(worker)->kind);
}

static void add_last_line(Text *out, const Text *lines)
{
    const char *text = text_string(lines);
    size_t end = lines->length;
    while (end > 0 && text[end - 1] == '\n')
        end--;
    const char *before = memrchr(text, '\n', end), *line = before ? before + 1 : text;
    if (end > 0)
        text_format(out, ": %.*s", (int)(text + end - line), line);
}

static void on_errand(void *context, const ErrandResult *result)
{
    Prober *prober = context;
    prober->errand = NULL;
    AUTO_TEXT Text fault = {0};
    if (result->timed_out || result->overflowed) {
        text_add(&fault, result->timed_out ? NO_ANSWER : "it wrote too much");
    } else if (process_end_status(result->end) != 0) {
        process_end_describe(result->end, &fault);
        add_last_line(&fault, &result->errors);
    }
    on_outcome(prober, fault.bytes);
}

static void look_at_file(void *context)
{
    Look *look = context;
    struct stat file;
    if (stat(look->path, &file) == 0)
        look->changed = file.st_ctim;
}

/* Any change counts, so that neither a step of the wall clock nor a file server's clock matters. */
static void on_looked(void *context)
{
    AUTO_FREE Look *look = context;
    free(look->path);
    Prober *prober = look->prober;
    if (!prober)
        return;
    bool beats = prober->has_looked && look->changed.tv_sec &&
                 memcmp(&look->changed, &prober->changed, sizeof look->changed) != 0;
    prober->changed = look->changed;
    prober->has_looked = true;
    on_outcome(prober, beats ? NULL : "the file has not been touched");
}

static void on_silence(uv_timer_t *timer)
{
    on_outcome(timer->data, NO_ANSWER);
}

/* An attempt that hangs is given up while there is still time for another. */
static Millis attempt_timeout(const Worker *worker)
{
    const PoolConfig *config = worker->plan->pool->config;
    Millis allowed = worker->state == WORKER_READY ? config->health_timeout : config->start_timeout;
    return allowed * 2 / 3 + 1;
}

static void attempt(uv_timer_t *timer)
{
    Prober *prober = timer->data;
    const Worker *worker = prober->run->worker;
    const Probe *probe = probe_of(worker);
    if (probe->kind == PROBE_FILE) {
        prober->look = NEW(Look);
        *prober->look = (Look){.prober = prober, .path = memory_copy_string(probe->argument)};
        chore_start(timer->loop, look_at_file, on_looked, prober->look);
        return;
    }
    if (probe->kind == PROBE_EXEC) {
        AUTO_ARENA Arena *arena = arena_new();
        Launch launch = launch_for(worker->plan, shell_command(arena, probe->argument));
        launch.restarts = worker->slot->restarts;
        prober->errand = errand_start(timer->loop, prober->run->daemon->spawner, launch, NULL,
                                      attempt_timeout(worker), on_errand, prober);
        return;
    }
    uv_timer_start(timer, on_silence, (uint64_t)attempt_timeout(worker), 0);
    prober->check =
        port_check_start(timer->loop, worker->plan->port,
                         probe->kind == PROBE_HTTP ? probe->argument : NULL, on_outcome, prober);
}

void probe_see_line(Run *run, const char *bytes, size_t length)
{
    if (!run->prober || !run->prober->has_pattern)
        return;
    AUTO_TEXT Text line = {0};
    text_append(&line, bytes, length);
    for (char *nul = line.bytes; (nul = memchr(nul, '\0', length - (size_t)(nul - line.bytes)));)
        *nul = ' ';
    if (regexec(&run->prober->pattern, line.bytes, 0, NULL, 0) == 0)
        probe_succeed(run, PROBE_LOG);
}

void probe_stop(Run *run)
{
    Prober *prober = run->prober;
    if (!prober)
        return;
    end_attempt(prober);
    text_free(&prober->fault);
    if (prober->has_pattern) {
        regfree(&prober->pattern);
        log_source_watch(run->log, false);
    }
    handle_close(&prober->timer);
    run->prober = NULL;
}

/* Failed attempts are too common to log, until one of them costs the worker its life. */
static void explain_stop(const Run *run)
{
    const Worker *worker = run->worker;
    bool blamed =
        worker->stop_reason == REASON_HEALTH || worker->stop_reason == REASON_START_TIMEOUT;
    if (blamed && run->prober && run->prober->fault.length > 0)
        logs_note(run->daemon->logs, worker->plan->pool->config->name, worker->plan->index,
                  "its last probe: %s", run->prober->fault.bytes);
}

void probe_watch(Run *run)
{
    const Probe *probe = probe_of(run->worker);
    explain_stop(run);
    probe_stop(run);
    if (probe->kind != PROBE_LOG && probe->kind < PROBE_FILE)
        return;
    Prober *prober = run->prober = NEW(Prober);
    *prober = (Prober){.run = run, .pause = FIRST_PAUSE};
    uv_timer_init(&run->daemon->loop, &prober->timer);
    prober->timer.data = prober;
    if (probe->kind == PROBE_LOG) {
        /* Unanchored, regexec starts over at each byte, which is quadratic on a long line. */
        AUTO_FREE char *anchored = memory_format("^.*(%s)", probe->argument);
        prober->has_pattern = regcomp(&prober->pattern, anchored, REG_EXTENDED | REG_NOSUB) == 0;
        log_source_watch(run->log, prober->has_pattern);
    } else {
        uv_timer_start(&prober->timer, attempt, 0, 0);
    }
}
