#include "rendezvous.h"

#include <string.h>

#include "drover/base/limits.h"
#include "drover/base/text.h"

#define DIGITS "0123456789"
#define HOST_CHARACTERS DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-"
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* A number, and the key or variable that gave it: NULL while none has. */
typedef struct {
    int64_t value;
    const char *source;
} Found;

/* What follows the ranges "01-04,07]", or NULL if they are malformed. */
static const char *skip_ranges(const char *next)
{
    for (char before = ',';; before = *next++) {
        size_t digits = strspn(next, DIGITS);
        next += digits;
        if (digits > 0 && *next == ']')
            return next + 1;
        if (digits == 0 || !(*next == ',' || (*next == '-' && before == ',')))
            return NULL;
    }
}

const char *rendezvous_first_host(Arena *arena, const char *list)
{
    AUTO_TEXT Text host = {0};
    while (list && *list != '\0' && *list != ',') {
        bool ranges = *list == '[';
        size_t length = strspn(list + ranges, ranges ? DIGITS : HOST_CHARACTERS);
        if (length == 0)
            return NULL;
        text_append(&host, list + ranges, length);
        list = ranges ? skip_ranges(list + 1) : list + length;
    }
    return list && host.length > 0 ? arena_copy_string(arena, host.bytes) : NULL;
}

/* Manifests often define a variable and leave it empty. */
static const char *stated(Environment environment, const char *name)
{
    const char *value = environment_get(environment, name);
    return value && *value ? value : NULL;
}

/* Unless it is found already, takes the first of the variables that is set. */
static bool find_number(Environment environment, const char *const *names, int least, int most,
                        Found *found, Error *error)
{
    for (; *names && !found->source; names++) {
        const char *text = stated(environment, *names);
        if (!text)
            continue;
        if (!quantity_parse_integer(text, least, most, &found->value, error))
            return error_prefix(error, "%s", *names);
        found->source = *names;
    }
    return true;
}

static bool find_nodes(Arena *arena, const PoolConfig *pool, Environment environment, Found *nodes,
                       Error *error)
{
    *nodes = pool->nodes > 0 ? (Found){pool->nodes, "nodes"} : (Found){1, NULL};
    const char *range = nodes->source ? NULL : stated(environment, "PET_NNODES");
    const char *colon = range ? strchr(range, ':') : NULL;
    if (colon) {
        if (!string_equal(arena_copy_bytes(arena, range, (size_t)(colon - range)), colon + 1))
            return error_set(error, STATUS_USAGE,
                             "PET_NNODES: \"%s\" is a range, but a gang has a fixed number of "
                             "nodes; give one number, or state `nodes`",
                             range);
        environment = (Environment){&(Variable){.name = "PET_NNODES", .value = colon + 1}, 1, 1};
        return find_number(environment, NAMES("PET_NNODES"), 1, LIMIT_WORKERS, nodes, error);
    }
    return find_number(environment, NAMES("PET_NNODES", "SLURM_STEP_NUM_NODES"), 1, LIMIT_WORKERS,
                       nodes, error);
}

/* Several drovers on one node would all claim its rank, and the job would hang. */
static bool check_one_task_a_node(Environment environment, Error *error)
{
    const char *tasks = stated(environment, "SLURM_STEP_NUM_TASKS");
    const char *nodes = stated(environment, "SLURM_STEP_NUM_NODES");
    if (!tasks || !nodes || string_equal(tasks, nodes))
        return true;
    return error_set(error, STATUS_USAGE,
                     "SLURM_STEP_NUM_TASKS is %s and SLURM_STEP_NUM_NODES is %s, but a gang needs "
                     "one drover on each node; give srun --ntasks-per-node=1",
                     tasks, nodes);
}

static bool find_rank(const PoolConfig *pool, Environment environment, Found nodes, Found *rank,
                      Error *error)
{
    *rank = pool->node_rank >= 0 ? (Found){pool->node_rank, "node_rank"} : (Found){0, NULL};
    /* Slurm and Kubernetes also number tasks that have nothing to do with each other. */
    const char *const *names = nodes.value > 1
                                   ? NAMES("PET_NODE_RANK", "SLURM_NODEID", "JOB_COMPLETION_INDEX")
                                   : NAMES("PET_NODE_RANK");
    if (!find_number(environment, names, 0, LIMIT_WORKERS, rank, error))
        return false;
    if (!rank->source && nodes.value > 1)
        return error_set(error, STATUS_USAGE,
                         "%s is %d, but nothing says which node this is; state `node_rank` "
                         "(--node-rank), or set PET_NODE_RANK, SLURM_NODEID or "
                         "JOB_COMPLETION_INDEX",
                         nodes.source, (int)nodes.value);
    if (rank->value > 0 && !nodes.source)
        return error_set(error, STATUS_USAGE,
                         "%s is %d, but nothing says how many nodes there are; state `nodes` "
                         "(--nodes), or set PET_NNODES",
                         rank->source, (int)rank->value);
    if (rank->value >= nodes.value)
        return error_set(error, STATUS_USAGE,
                         "%s is %d, but %s is %d; a node_rank counts from 0 and must be below the "
                         "number of nodes",
                         rank->source, (int)rank->value, nodes.source, (int)nodes.value);
    return !string_equal(rank->source, "SLURM_NODEID") || check_one_task_a_node(environment, error);
}

static const char *find_master(Arena *arena, const PoolConfig *pool, Environment environment,
                               Found nodes, Error *error)
{
    const char *master = pool->master_addr ?: stated(environment, "PET_MASTER_ADDR");
    if (master || nodes.value == 1)
        return master ?: "127.0.0.1";
    const char *list = stated(environment, "SLURM_STEP_NODELIST");
    if (!list)
        error_set(error, STATUS_USAGE,
                  "%s is %d, but nothing says where node 0 is; state `master_addr` "
                  "(--master-addr), or set PET_MASTER_ADDR or SLURM_STEP_NODELIST",
                  nodes.source, (int)nodes.value);
    else if (!(master = rendezvous_first_host(arena, list)))
        error_set(error, STATUS_USAGE,
                  "SLURM_STEP_NODELIST: \"%.200s\" is not a host list such as n[01-04]; state "
                  "`master_addr` (--master-addr)",
                  list);
    return master;
}

/* Made only of what all nodes agree on. Node 0 may well call the master by another name. */
static const char *shared_run_id(Arena *arena, Environment environment, int port)
{
    const char *job = stated(environment, "SLURM_JOB_ID");
    const char *step = stated(environment, "SLURM_STEP_ID");
    if (job && step)
        return arena_format(arena, "slurm-%s.%s", job, step);
    return arena_format(arena, "drover-%d", port);
}

bool rendezvous_resolve(Arena *arena, const PoolConfig *pool, Environment environment,
                        Rendezvous *rendezvous, Error *error)
{
    /* Whoever states one node wants a gang of its own, whatever job it runs in. */
    if (pool->nodes == 1)
        environment = (Environment){0};
    Found nodes, rank, port = {pool->master_port, pool->master_port ? "master_port" : NULL};
    if (!find_nodes(arena, pool, environment, &nodes, error) ||
        !find_rank(pool, environment, nodes, &rank, error) ||
        !find_number(environment, NAMES("PET_MASTER_PORT"), 1, UINT16_MAX, &port, error))
        return false;
    *rendezvous = (Rendezvous){
        .nodes = (int)nodes.value,
        .node_rank = (int)rank.value,
        .master_addr = find_master(arena, pool, environment, nodes, error),
        .master_port = (int)port.value,
        .run_id = stated(environment, "PET_RDZV_ID"),
    };
    if (nodes.value > 1 && !port.source)
        rendezvous->master_port = RENDEZVOUS_USUAL_PORT;
    if (nodes.value > 1 && !rendezvous->run_id)
        rendezvous->run_id = shared_run_id(arena, environment, rendezvous->master_port);
    return rendezvous->master_addr != NULL;
}
