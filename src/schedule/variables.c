#include "variables.h"

#include <inttypes.h>
#include <limits.h>

#include "amount.h"
#include "inherit.h"

enum {
    NUMERAL_CACHE_SIZE = 61,
    NUMEXPR_DEFAULT_MOST = 64,
    JAX_PERCENT = 90, /* of a worker's share; its CUDA context needs the rest */
};

static const struct {
    const char *name;
    bool blas; /* follows OMP_NUM_THREADS, which it would otherwise beat */
    int most;  /* 0: any */
} thread_variables[] = {
    {"OMP_NUM_THREADS", true, 0},
    {"OPENBLAS_NUM_THREADS", true, 0},
    {"MKL_NUM_THREADS", true, 0},
    {"BLIS_NUM_THREADS", true, 0},
    {"VECLIB_MAXIMUM_THREADS", true, 0},
    {"NUMEXPR_NUM_THREADS", true, 0},
    {"NUMBA_NUM_THREADS", false, 0},
    {"RAYON_NUM_THREADS", false, 0},
    {"RAYON_RS_NUM_CPUS", false, 0},
    {"POLARS_MAX_THREADS", false, 0},
    {"OPENCV_FOR_THREADS_NUM", false, 0},
    {"PJRT_NPROC", false, 0},
    {"BENTOML_NUM_THREAD", false, 0},
    {"TF_NUM_INTRAOP_THREADS", false, 0},
    {"TF_NUM_INTEROP_THREADS", false, 2},
    {"LOKY_MAX_CPU_COUNT", false, 0},
    {"GOMAXPROCS", false, 0},
    {"TOKIO_WORKER_THREADS", false, 0},
};

/* Rows of that table. */
enum { ROW_OMP = 0, ROW_NUMEXPR = 5 };

struct Variables {
    Arena *arena;
    Layers *layers;
    const PoolPlan *pool;
    int ceilings[COUNT_OF(thread_variables)];
    bool inherits_buffering, inherits_jax_fraction;
    Environment identity;
    Environment written; /* on the heap, and reused */
    struct {
        int64_t value;
        const char *text;
    } numerals[NUMERAL_CACHE_SIZE];
    GpuShare jax_share;
    const char *jax_fraction;
};

/* The count that a thread variable sets, or `otherwise`. OpenMP also allows a list: "4,2". */
static int parse_threads(const char *value, int otherwise)
{
    if (!value)
        return otherwise;
    char *end;
    long threads = strtol(value, &end, 10);
    bool valid = threads >= 1 && threads <= INT_MAX && (*end == '\0' || *end == ',' || *end == ' ');
    return valid ? (int)threads : otherwise;
}

static int inherited_ceiling(const PoolPlan *pool, const char *name)
{
    return parse_threads(environment_get(pool->inherited, name), INT_MAX);
}

Variables *variables_open(Arena *arena, Layers *layers, const PoolPlan *pool)
{
    Variables *variables = NEW(Variables);
    variables->arena = arena;
    variables->layers = layers;
    variables->pool = pool;
    for (size_t row = 0; row < COUNT_OF(thread_variables); row++) {
        int most = thread_variables[row].most ? thread_variables[row].most : INT_MAX;
        int ceiling = inherited_ceiling(pool, thread_variables[row].name);
        variables->ceilings[row] = MIN(most, ceiling);
    }
    int numexpr_most = inherited_ceiling(pool, "NUMEXPR_MAX_THREADS");
    variables->ceilings[ROW_NUMEXPR] = MIN(variables->ceilings[ROW_NUMEXPR], numexpr_most);
    variables->inherits_buffering = environment_get(pool->inherited, "PYTHONUNBUFFERED");
    variables->inherits_jax_fraction = environment_get(pool->inherited, "XLA_CLIENT_MEM_FRACTION");
    inherit_identity(arena, &variables->identity, pool->identity);
    return variables;
}

void variables_close(Variables *variables)
{
    free(variables->written.items);
    free(variables);
}

static void add(Variables *variables, Variable variable)
{
    if (!layers_find(variables->layers, variable.name))
        LIST_PUSH(NULL, &variables->written, variable);
}

static void add_text(Variables *variables, const char *name, const char *value)
{
    add(variables, (Variable){.name = name, .value = value});
}

static void add_number(Variables *variables, const char *name, int64_t value)
{
    __auto_type numeral = &variables->numerals[(uint64_t)value % NUMERAL_CACHE_SIZE];
    if (!numeral->text || numeral->value != value) {
        numeral->value = value;
        numeral->text = arena_format(variables->arena, "%" PRId64, value);
    }
    add_text(variables, name, numeral->text);
}

static void add_restart_count(Variables *variables, const char *name)
{
    add(variables, (Variable){.name = name, .value = "0", .counts_restarts = true});
}

static const char *configured_value(const Variables *variables, const char *name)
{
    const Variable *variable = layers_find(variables->layers, name);
    return variable ? variable->value : NULL;
}

static void add_threads(Variables *variables, int threads)
{
    int blas = parse_threads(configured_value(variables, thread_variables[ROW_OMP].name),
                             MIN(threads, variables->ceilings[ROW_OMP]));
    for (size_t row = 0; row < COUNT_OF(thread_variables); row++) {
        int wanted = thread_variables[row].blas ? blas : threads;
        add_number(variables, thread_variables[row].name, MIN(wanted, variables->ceilings[row]));
    }
    int numexpr = parse_threads(configured_value(variables, thread_variables[ROW_NUMEXPR].name),
                                MIN(blas, variables->ceilings[ROW_NUMEXPR]));
    if (numexpr > NUMEXPR_DEFAULT_MOST)
        add_number(variables, "NUMEXPR_MAX_THREADS", numexpr);
}

static void add_shared_card(Variables *variables, const WorkerPlan *worker)
{
    add_text(variables, "TF_FORCE_GPU_ALLOW_GROWTH", "true");
    /* JAX refuses to start with both spellings set. */
    if (layers_find(variables->layers, "XLA_CLIENT_MEM_FRACTION")
            ? configured_value(variables, "XLA_CLIENT_MEM_FRACTION") != NULL
            : variables->inherits_jax_fraction)
        return;
    Bytes stated = variables->pool->config->request.gpu_memory;
    Bytes size = worker->gpus.items[0]->memory;
    GpuShare share = stated && size ? amount_scale(GPU_WHOLE, stated, size) : worker->gpu_share;
    if (!variables->jax_fraction || variables->jax_share != share) {
        variables->jax_share = share;
        variables->jax_fraction = arena_copy_string(
            variables->arena, placeholder_fraction(share * JAX_PERCENT / 100).text);
    }
    add_text(variables, "XLA_PYTHON_CLIENT_MEM_FRACTION", variables->jax_fraction);
}

static void add_rank(Variables *variables, const WorkerPlan *worker)
{
    const PoolPlan *pool = variables->pool;
    const Rendezvous *rendezvous = &pool->rendezvous;
    int64_t world = (int64_t)rendezvous->nodes * pool->wanted;
    int restarts = pool->config->max_restarts;
    add_number(variables, "RANK", worker->rank);
    add_number(variables, "LOCAL_RANK", worker->index);
    add_number(variables, "WORLD_SIZE", world);
    add_number(variables, "LOCAL_WORLD_SIZE", pool->wanted);
    add_number(variables, "GROUP_RANK", rendezvous->node_rank);
    add_number(variables, "GROUP_WORLD_SIZE", rendezvous->nodes);
    add_number(variables, "NODE_RANK", rendezvous->node_rank);
    add_text(variables, "ROLE_NAME", "default");
    add_number(variables, "ROLE_RANK", worker->rank);
    add_number(variables, "ROLE_WORLD_SIZE", world);
    add_text(variables, "MASTER_ADDR", rendezvous->master_addr);
    add_number(variables, "MASTER_PORT", rendezvous->master_port);
    add_restart_count(variables, "TORCHELASTIC_RESTART_COUNT");
    add_number(variables, "TORCHELASTIC_MAX_RESTARTS",
               restarts == CONFIG_UNLIMITED ? INT_MAX : restarts);
    add_text(variables, "TORCHELASTIC_RUN_ID", rendezvous->run_id);
    add_text(variables, "TORCH_NCCL_ASYNC_ERROR_HANDLING", "1");
}

static void add_own(Variables *variables, const WorkerPlan *worker)
{
    add_text(variables, "DROVER_POOL", variables->pool->config->name);
    add_number(variables, "DROVER_WORKER", worker->index);
    add_number(variables, "DROVER_WORKERS", variables->pool->wanted);
    add_number(variables, "DROVER_THREADS", worker->threads);
    if (worker->memory || variables->pool->plan->machine->memory)
        add_number(variables, "DROVER_MEMORY", worker->memory);
    add_restart_count(variables, "DROVER_RESTARTS");
    if (worker->port)
        add_number(variables, "PORT", worker->port);
}

Environment variables_write(Variables *variables, const WorkerPlan *worker, const char *mask,
                            const LayerKey *key)
{
    Environment configured = layers_merge(variables->layers, key);
    variables->written.count = 0;
    add_text(variables, MASK_VARIABLE, mask);
    add_text(variables, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
    if (worker->gpus.count > 0 && worker->gpu_share < GPU_WHOLE)
        add_shared_card(variables, worker);
    add_threads(variables, worker->threads);
    add_own(variables, worker);
    if (!variables->inherits_buffering)
        add_text(variables, "PYTHONUNBUFFERED", "1");
    LIST_EACH(variable, variables->identity)
        add(variables, *variable);
    if (variables->pool->config->gang)
        add_rank(variables, worker);

    int count = variables->written.count + configured.count;
    Environment environment = {ARENA_NEW(variables->arena, Variable, (size_t)count), 0, count};
    LIST_EACH(variable, variables->written)
        environment.items[environment.count++] = *variable;
    LIST_EACH(variable, configured)
        environment.items[environment.count++] = *variable;
    return environment;
}
