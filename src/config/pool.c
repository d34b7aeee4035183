#include "pool.h"

#include <string.h>

#include "drover/base/shell.h"

enum { COMMAND_LINE_RESTARTS = 3 };

static Source member(const Source *source, const char *key)
{
    return source_member(source, option_find(&pool_options, key));
}

static bool is_stated(const Source *source, const char *key)
{
    return member(source, key).json;
}

const char *pool_config_place(const Source *source, const char *key)
{
    Source stated = member(source, key);
    return source_place(stated.json ? &stated : source);
}

static bool refuse_key(const Source *source, const char *key, const char *cause)
{
    return error_set(source->error, STATUS_USAGE, "%s: %s", pool_config_place(source, key), cause);
}

/* Another key as this user would write it: a flag among flags. */
static const char *spelling(const Source *source, const char *key)
{
    return source->origin ? key
                          : arena_copy_string(source->arena,
                                              option_flag(option_find(&pool_options, key)).text);
}

/* `format` has one %s, for the other key. */
#define REFUSE_PAIR(source, key, format, other) \
    refuse_key(source, key, arena_format((source)->arena, format, spelling(source, other)))

static void fill_in_defaults(const Source *source, PoolConfig *pool)
{
    bool from_flags = !source->origin;
    pool->pin_stated = is_stated(source, "pin");
    pool->nice_stated = is_stated(source, "nice");
    pool->ready_stated = is_stated(source, "ready");
    if (!pool->directory)
        pool->directory = source->folder;
    pool->memory_limit_stated = is_stated(source, "memory_limit");
    if (!pool->memory_limit_stated)
        pool->memory_limit = pool->request.memory;
    if (!is_stated(source, "max_restarts") && !pool->gang)
        pool->max_restarts =
            from_flags && !is_stated(source, "restart") ? COMMAND_LINE_RESTARTS : CONFIG_UNLIMITED;
    if (is_stated(source, "gpus") || pool->request.gpus || pool->request.gpu_memory)
        return;
    if (from_flags)
        pool->request.gpus = CONFIG_AUTO;
    else if (pool->gpu_model || pool->gpu_ids.count > 0)
        pool->request.gpus = GPU_WHOLE;
}

static bool check_gpus(const Source *source, const PoolConfig *pool)
{
    static const char *const needing_gpus[] = {"gpu_memory", "gpu_model", "gpu_ids"};
    if (!is_stated(source, "gpus"))
        return true;
    if (is_stated(source, "workers_per_gpu"))
        return REFUSE_PAIR(source, "workers_per_gpu",
                           "this is another way to write %s; keep one of them", "gpus");
    for (size_t i = 0; i < COUNT_OF(needing_gpus); i++)
        if (pool->request.gpus == 0 && is_stated(source, needing_gpus[i]))
            return REFUSE_PAIR(source, needing_gpus[i],
                               "this needs a GPU, but %s is 0; remove one of them", "gpus");
    return true;
}

static bool check_gang(const Source *source, const PoolConfig *pool)
{
    static const char *const gang_keys[] = {"nodes", "node_rank", "master_addr", "master_port"};
    for (size_t i = 0; i < COUNT_OF(gang_keys); i++)
        if (!pool->gang && is_stated(source, gang_keys[i]))
            return REFUSE_PAIR(source, gang_keys[i],
                               "this is only for a gang; set %s, or remove it", "gang");
    return pool->nodes == 0 || pool->node_rank < pool->nodes ||
           REFUSE_PAIR(source, "node_rank", "must be below %s, since the first node is 0", "nodes");
}

static bool check_probe(const Source *source, const PoolConfig *pool, const char *key, Probe probe)
{
    return pool->port || (probe.kind != PROBE_TCP && probe.kind != PROBE_HTTP) ||
           REFUSE_PAIR(source, key,
                       "tcp and http probe each worker's own port; set %s, or use another probe",
                       "port");
}

static bool check_supervision(const Source *source, const PoolConfig *pool)
{
    if (pool->port && pool->port + pool_config_stated_workers(pool) - 1 > UINT16_MAX)
        return refuse_key(source, "port", "the last worker's port would pass 65535; start lower");
    if (pool->ready.kind == PROBE_AFTER && pool->ready_stated &&
        pool->ready.delay > pool->start_timeout)
        return REFUSE_PAIR(source, "ready", "no worker would be ready in time; raise %s",
                           "start_timeout");
    return check_probe(source, pool, "ready", pool->ready) &&
           check_probe(source, pool, "health", pool->health);
}

/* Whether a command of the line begins with `exec`, other than one that only redirects. */
static bool has_exec(const char *line)
{
    for (const char *at = line; (at = strstr(at, "exec")); at++) {
        size_t spaces = strspn(at + 4, " \t");
        const char *next = at + 4 + spaces;
        if ((at == line || strchr(" \t\n;&|(){", at[-1])) && spaces > 0 &&
            !strchr("<>", next[strspn(next, "0123456789")]))
            return true;
    }
    return false;
}

static bool check_exec(const Source *source, const PoolConfig *pool, const char *key,
                       Command command)
{
    bool listens = pool->listen.kind != ADDRESS_NONE;
    if (!command.line || (!listens && !is_stated(source, "preempt_check")) ||
        shell_is_simple(command.line) || has_exec(command.line))
        return true;
    return REFUSE_PAIR(source, key,
                       "with %s the program must take the shell's place; put exec before it, as "
                       "in \"cd app && exec ./server\"",
                       listens ? "listen" : "preempt_check");
}

static bool check_commands(const Source *source, const PoolConfig *pool)
{
    if (!command_is_set(pool->command) &&
        !(command_is_set(pool->with_gpu.command) && command_is_set(pool->without_gpu.command)))
        return source_refuse(
            source, source->origin
                        ? "there is no command; add \"command\", or one in both with_gpu and "
                          "without_gpu"
                        : "there is no command for these pool flags; put it after --, as in: "
                          "drover run -n 2 -- python worker.py");
    return check_exec(source, pool, "command", pool->command) &&
           check_exec(source, pool, "with_gpu", pool->with_gpu.command) &&
           check_exec(source, pool, "without_gpu", pool->without_gpu.command);
}

/* A batch's pool has no command, and what would run one again is left to --retries. */
static bool check_batch(const Source *source, const PoolConfig *pool)
{
    static const char *const repeating[] = {"restart", "max_restarts", "max_age"};
    for (size_t i = 0; i < COUNT_OF(repeating); i++)
        if (is_stated(source, repeating[i]))
            return refuse_key(source, repeating[i],
                              "a batch runs a job again only by --retries; use that");
    if (command_is_set(pool->with_gpu.command) || command_is_set(pool->without_gpu.command))
        return source_refuse(source, "a batch takes its commands from its job list");
    if (pool->gang)
        return refuse_key(source, "gang",
                          "a batch's jobs run each by itself; use `drover run` for a gang");
    return pool->workers != 0 || refuse_key(source, "workers", "a batch needs at least 1");
}

int pool_config_stated_workers(const PoolConfig *pool)
{
    return pool->workers == CONFIG_AUTO ? pool->worker_env_map.count : pool->workers;
}

bool pool_config_read(const Source *source, bool needs_command, PoolConfig *pool)
{
    *pool = (PoolConfig){.umask = CONFIG_UNSTATED, .node_rank = CONFIG_UNSTATED};
    options_preset(source, &pool_options, pool);
    if (!options_read(source, &pool_options, pool))
        return false;
    fill_in_defaults(source, pool);
    return check_gpus(source, pool) && check_gang(source, pool) &&
           check_supervision(source, pool) &&
           (needs_command ? check_commands : check_batch)(source, pool);
}
