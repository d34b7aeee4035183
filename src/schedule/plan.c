#include "drover/schedule/plan.h"

#include "drover/base/text.h"

static bool same_environment(Environment left, Environment right)
{
    if (left.count != right.count)
        return false;
    for (int i = 0; i < left.count; i++) {
        const Variable *first = &left.items[i], *second = &right.items[i];
        /* Lines that only changed places in a file change nothing for the process. */
        if (!string_equal(first->name, second->name))
            second = environment_find(right, first->name);
        if (!second || !string_equal(first->value, second->value) ||
            first->counts_restarts != second->counts_restarts)
            return false;
    }
    return true;
}

static bool same_claims(ClaimList left, ClaimList right)
{
    LIST_EACH(claim, left) {
        const Claim *other = claim_find(right, claim);
        if (!other || other->amount != claim->amount)
            return false;
    }
    return left.count == right.count;
}

static bool same_identity(const Identity *left, const Identity *right)
{
    if (!left || !right)
        return left == right;
    return left->uid == right->uid && left->gid == right->gid &&
           int_list_equal(left->groups, right->groups);
}

static bool has_limit(ResourceLimitList limits, const ResourceLimit *wanted)
{
    LIST_EACH(limit, limits)
        if (limit->resource == wanted->resource)
            return limit->soft == wanted->soft && limit->hard == wanted->hard;
    return false;
}

static bool same_limits(ResourceLimitList left, ResourceLimitList right)
{
    LIST_EACH(limit, left)
        if (!has_limit(right, limit))
            return false;
    return left.count == right.count;
}

static bool same_probe(const Probe *left, const Probe *right)
{
    return left->kind == right->kind && left->delay == right->delay &&
           string_equal(left->argument, right->argument);
}

static bool same_settings(const PoolConfig *left, const PoolConfig *right)
{
    return string_equal(left->directory, right->directory) && left->umask == right->umask &&
           left->nice_stated == right->nice_stated && left->nice == right->nice &&
           same_limits(left->rlimits, right->rlimits) &&
           string_equal(left->listen.text, right->listen.text) &&
           left->memory_limit == right->memory_limit && left->gang == right->gang &&
           (left->health.kind != PROBE_WATCHDOG || left->health_timeout == right->health_timeout);
}

static bool same_pool(const PoolPlan *left, const PoolPlan *right)
{
    return same_settings(left->config, right->config) &&
           same_identity(left->identity, right->identity) &&
           same_environment(left->inherited, right->inherited);
}

static bool same_placement(const WorkerPlan *left, const WorkerPlan *right)
{
    return int_list_equal(left->cpu_list, right->cpu_list) &&
           int_list_equal(left->memory_nodes, right->memory_nodes) &&
           (left->memory_nodes.count == 0 ||
            left->pool->config->numa_memory == right->pool->config->numa_memory) &&
           same_claims(left->claims, right->claims);
}

bool worker_plan_same(const WorkerPlan *left, const WorkerPlan *right)
{
    return left == right ||
           (string_list_equal(left->command, right->command) &&
            same_environment(left->env, right->env) && same_placement(left, right) &&
            same_probe(&left->ready, &right->ready) && same_probe(&left->health, &right->health) &&
            same_pool(left->pool, right->pool));
}

static bool same_command(const Command *left, const Command *right)
{
    return string_equal(left->line, right->line) && string_list_equal(left->words, right->words);
}

static bool same_variant(const Variant *left, const Variant *right)
{
    return same_command(&left->command, &right->command) && same_environment(left->env, right->env);
}

static Environment map_entry(const WorkerPlan *worker)
{
    EnvironmentMap map = worker->pool->config->worker_env_map;
    return worker->index < map.count ? map.items[worker->index] : (Environment){0};
}

static bool has_secrets_of(const WorkerPlan *worker, const WorkerPlan *other)
{
    LIST_EACH(variable, other->env)
        if (variable->secret &&
            !string_equal(variable->value, environment_get(worker->env, variable->name)))
            return false;
    return true;
}

bool worker_plan_same_work(const WorkerPlan *left, const WorkerPlan *right)
{
    const PoolConfig *one = left->pool->config, *other = right->pool->config;
    return left->pool->wanted == right->pool->wanted && same_pool(left->pool, right->pool) &&
           same_command(&one->command, &other->command) && same_environment(one->env, other->env) &&
           same_variant(&one->with_gpu, &other->with_gpu) &&
           same_variant(&one->without_gpu, &other->without_gpu) &&
           same_environment(left->pool->plan->config->env, right->pool->plan->config->env) &&
           same_environment(map_entry(left), map_entry(right)) && has_secrets_of(left, right) &&
           has_secrets_of(right, left);
}

bool plan_shortfall(const Plan *plan, Error *error)
{
    AUTO_TEXT Text lines = {0};
    LIST_EACH(pool, plan->pools)
        LIST_EACH(missing, pool->missing)
            text_format(&lines, "%spool %s: %s", lines.length ? "\n" : "", pool->config->name,
                        missing->message);
    return error_set(error, STATUS_SHORTFALL, "%s", text_string(&lines));
}
