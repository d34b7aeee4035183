#include "workers.h"

#include "drover/base/limits.h"
#include "drover/base/shell.h"
#include "drover/base/text.h"
#include "variables.h"

typedef struct {
    Arena *arena;
    const Allotment *allotment;
    const Pool *pool;
    CpuMap *map;
    PoolPlan *plan;
    Variables *variables;
    Placeholders placeholders;
    const char *gang_mask;         /* what every rank sees, or NULL: each its own cards */
    StringList shared_commands[2]; /* by `with_gpu`, where there is nothing to fill in */
    const char *unknown_card;      /* the first that a mask names in vain */
    bool mask_came_late;
} Writer;

/* Uses and sets `*shared` if there is nothing to fill in. */
static StringList fill_command(Writer *writer, const Command *command, StringList *shared)
{
    if (shared->count > 0 || !command_is_set(*command))
        return *shared;
    Arena *arena = writer->arena;
    const char *line = placeholders_fill(arena, &writer->placeholders, command->line);
    bool constant = line == command->line;
    StringList arguments = {0};
    if (line) {
        arguments = shell_command(arena, line);
    } else {
        arguments.capacity = command->words.count;
        arguments.items = ARENA_NEW(arena, const char *, (size_t)arguments.capacity);
    }
    LIST_EACH(word, command->words) {
        const char *filled = placeholders_fill(arena, &writer->placeholders, *word);
        constant &= filled == *word;
        LIST_PUSH(arena, &arguments, filled);
    }
    if (constant)
        *shared = arguments;
    return arguments;
}

static StringList choose_command(Writer *writer, bool with_gpu)
{
    const PoolConfig *config = writer->pool->config;
    const Command *own = with_gpu ? &config->with_gpu.command : &config->without_gpu.command;
    return fill_command(writer, command_is_set(*own) ? own : &config->command,
                        &writer->shared_commands[with_gpu]);
}

static Probe fill_probe(Writer *writer, Probe probe)
{
    probe.argument = placeholders_fill(writer->arena, &writer->placeholders, probe.argument);
    return probe;
}

static void add_tokens(Text *mask, const Usable *usable, SeatList seats)
{
    LIST_EACH(seat, seats)
        text_format(mask, "%s%s", mask->length ? "," : "", usable->gpus.items[seat->card]->token);
}

/* With one whole card each, ranks see them all, and LOCAL_RANK picks their own. */
static const char *find_gang_mask(const Allotment *allotment, const Pool *pool)
{
    AUTO_TEXT Text mask = {0};
    LIST_EACH(slot, pool->slots) {
        if (slot->seats.count != 1 || slot->gpu_share < GPU_WHOLE ||
            allotment->usable->gpus.items[slot->seats.items[0].card]->mig)
            return NULL;
        add_tokens(&mask, allotment->usable, slot->seats);
    }
    return arena_copy_string(allotment->arena, text_string(&mask));
}

static const char *computed_mask(const Writer *writer, const Slot *slot)
{
    const Usable *usable = writer->allotment->usable;
    if (writer->gang_mask)
        return writer->gang_mask;
    if (slot->seats.count <= 1)
        return slot->seats.count ? usable->gpus.items[slot->seats.items[0].card]->token : "-1";
    AUTO_TEXT Text mask = {0};
    add_tokens(&mask, usable, slot->seats);
    return arena_copy_string(writer->arena, mask.bytes);
}

static ClaimList list_claims(const Writer *writer, const Slot *slot, int port)
{
    ClaimList stated = writer->pool->claims;
    if (slot->seats.count == 0 && !port)
        return stated;
    int most = stated.count + 2 * slot->seats.count + (port != 0);
    ClaimList claims = {ARENA_NEW(writer->arena, Claim, (size_t)most), 0, most};
    LIST_EACH(claim, stated)
        claims.items[claims.count++] = *claim;
    LIST_EACH(seat, slot->seats)
        claims.count += cards_claims(&writer->allotment->cards, *seat, claims.items + claims.count);
    if (port)
        claims.items[claims.count++] =
            (Claim){CLAIM_PORT, arena_format(writer->arena, "%d", port), 1};
    return claims;
}

static void write_share(const Writer *writer, const Slot *slot, WorkerPlan *worker)
{
    const Pool *pool = writer->pool;
    worker->cpus = pool->cpus;
    worker->memory = pool->memory;
    worker->threads = pool->threads;
    LIST_EACH(seat, slot->seats)
        LIST_PUSH(writer->arena, &worker->gpus, writer->allotment->usable->gpus.items[seat->card]);
    worker->gpu_share = slot->gpu_share;
    worker->gpus_named = slot->mask.text;
    worker->port = pool->config->port ? pool->config->port + worker->index : 0;
    worker->claims = list_claims(writer, slot, worker->port);
    cpu_map_pin(writer->map, slot->cpus, pinning_mode(writer->allotment, pool, slot),
                pool->config->numa_memory, worker);
}

static void set_placeholders(Placeholders *placeholders, const WorkerPlan *worker)
{
    placeholders_set_index(placeholders, worker->index, worker->pool->config->port);
    placeholders->values[PLACEHOLDER_THREADS] = worker->threads;
    placeholders->values[PLACEHOLDER_MEMORY] = worker->memory;
    placeholders->values[PLACEHOLDER_MEMORY_MB] = worker->memory / MEBIBYTE;
    placeholders->values[PLACEHOLDER_GPUS] = worker->gpus.count;
    placeholders->values[PLACEHOLDER_GPU_FRACTION] = worker->gpu_share;
}

static const WorkerPlan *write_worker(Writer *writer, int position)
{
    const Pool *pool = writer->pool;
    const Slot *slot = &pool->slots.items[position];
    int index = pool->input.job ? pool->input.job->index : position;
    WorkerPlan *worker = ARENA_NEW(writer->arena, WorkerPlan, 1);
    worker->pool = writer->plan;
    worker->index = index;
    worker->rank =
        pool->config->gang ? writer->plan->rendezvous.node_rank * pool->slots.count + index : -1;
    write_share(writer, slot, worker);
    set_placeholders(&writer->placeholders, worker);
    LayerKey key = {pool->config, pool->input.strategy_answer, index, slot->with_gpu,
                    &writer->placeholders};
    worker->env = variables_write(writer->variables, worker, computed_mask(writer, slot), &key);
    worker->command = choose_command(writer, slot->with_gpu);
    worker->ready = fill_probe(writer, pool->config->ready);
    worker->health = fill_probe(writer, pool->config->health);

    const Variable *mask = layers_find(writer->allotment->layers, MASK_VARIABLE);
    writer->mask_came_late |= mask && !string_equal(mask->value, slot->mask.text);
    if (!writer->unknown_card && slot->mask.unknown)
        writer->unknown_card = mask && mask->secret ? "***" : slot->mask.unknown;
    return worker;
}

static bool shares_heartbeat(const PoolPlan *pool)
{
    return pool->config->health.kind == PROBE_FILE && pool->workers.count > 1 &&
           string_equal(pool->workers.items[0]->health.argument,
                        pool->workers.items[1]->health.argument);
}

static bool lacks_listed_card(const Usable *usable, IntList ids)
{
    LIST_EACH(id, ids) {
        bool found = false;
        LIST_EACH(gpu, usable->gpus)
            found |= (*gpu)->index == *id;
        if (!found)
            return true;
    }
    return false;
}

static void add_warnings(const Writer *writer, StringList *warnings)
{
    const Pool *pool = writer->pool;
    AUTO_FREE char *unknown_card = memory_format(
        MASK_VARIABLE " names \"%s\", but no such card was found; it is passed on as given",
        writer->unknown_card ? writer->unknown_card : "");
    bool has_new = pool->slots.count > pool->kept;
    const struct {
        bool applies;
        const char *text;
    } cases[] = {
        {writer->unknown_card, unknown_card},
        {writer->mask_came_late, MASK_VARIABLE " depends on the workers' shares, so their cards "
                                               "and pinning cannot follow it"},
        {writer->placeholders.met_unknown, "{port} stays as typed, because the pool has no `port`"},
        {has_new && pool->cpus == 0, "no CPUs are left for it, so it competes with other pools"},
        {has_new && pool->memory == 0 && writer->allotment->usable->memory_known,
         "no memory is left for it, so {memory} and DROVER_MEMORY are 0"},
        {pool->config->rollout == ROLLOUT_OVERLAP && pool_config_probes_port(pool->config),
         "it will not overlap, because the old worker would answer the new one's `ready` probe"},
        {shares_heartbeat(writer->plan), "its workers share one `health` file, so any one of them "
                                         "covers for all; put {index} in the path"},
        {lacks_listed_card(writer->allotment->usable, pool->config->gpu_ids),
         "some of its `gpu_ids` are not usable here"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        if (cases[i].applies)
            LIST_PUSH(
                writer->arena, warnings,
                arena_format(writer->arena, "pool %s: %s", pool->config->name, cases[i].text));
}

static void write_all(Writer *writer)
{
    const Pool *pool = writer->pool;
    WorkerPlanList *workers = &writer->plan->workers;
    workers->capacity = pool->slots.count;
    workers->items = ARENA_NEW(writer->arena, const WorkerPlan *, (size_t)workers->capacity);
    for (int index = 0; index < pool->kept; index++)
        workers->items[workers->count++] = pool->previous.items[index];
    for (int index = pool->kept;
         index < pool->slots.count && arena_size(writer->arena) <= LIMIT_PLAN_SIZE; index++)
        workers->items[workers->count++] = write_worker(writer, index);
}

void workers_write(const Allotment *allotment, const Pool *pool, CpuMap *map, PoolPlan *pool_plan,
                   StringList *warnings)
{
    const PoolConfig *config = pool->config;
    Writer writer = {allotment->arena,
                     allotment,
                     pool,
                     map,
                     pool_plan,
                     .placeholders = placeholders_for_pool(config->name, pool_plan->wanted)};
    pool_plan->preempt_check = fill_command(&writer, &config->preempt_check, &(StringList){0});
    if (pool->missing.count > 0)
        return;
    writer.placeholders.met_unknown = false;
    writer.gang_mask = config->gang ? find_gang_mask(allotment, pool) : NULL;
    writer.variables = variables_open(allotment->arena, allotment->layers, pool_plan);
    write_all(&writer);
    variables_close(writer.variables);
    add_warnings(&writer, warnings);
}
