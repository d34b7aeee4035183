#include "plan_view.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "display.h"
#include "environment_view.h"
#include "table.h"
#include "topology_view.h"

static const Column share_columns[] = {
    {"WORKER", .least = 12},
    {"CPUS", .right = true},
    {"THREADS", .right = true},
    {"MEMORY", .right = true},
    {"GPUS", .least = 8, .optional = true},
    {"OF EACH", .right = true, .optional = true},
    {"PORT", .expendable = 1, .optional = true},
    {"RANK", .expendable = 2, .optional = true},
    {"NODE", .least = 5, .expendable = 3},
    {"MAY RUN ON CPUS", .least = 15, .expendable = 4},
};

static void draw_command(View *view, Arena *arena, const char *indent, const PoolPlan *pool)
{
    const WorkerPlan *first = pool->workers.items[0];
    StringList words = {0};
    LIST_EACH(word, first->command)
        LIST_PUSH(arena, &words, display_quote(arena, *word));
    LIST_EACH(worker, pool->workers)
        if (!string_list_equal(first->command, (*worker)->command)) {
            LIST_PUSH(arena, &words, arena_format(arena, " # for %s:0", pool->config->name));
            break;
        }
    view_words(view, indent, STYLE_DIM, words);
}

static void draw_pools(View *view, Arena *arena, const Plan *plan)
{
    int width = 0;
    LIST_EACH(pool, plan->pools)
        width = MAX(width, (int)strlen(pool->config->name) + 2);
    const char *indent = arena_format(arena, "%*s", width, "");
    LIST_EACH(pool, plan->pools) {
        const char *lead = arena_format(arena, "%-*s", width, pool->config->name);
        /* What it lacks goes to stderr, with the exit status. */
        if (pool->missing.count > 0)
            view_sentence(view, lead, STYLE_BAD, "does not fit");
        else
            view_sentence(view, lead, STYLE_PLAIN, pool->why);
        if (pool->workers.count > 0)
            draw_command(view, arena, indent, pool);
    }
}

static IntList gpu_indices(Arena *arena, const WorkerPlan *worker)
{
    IntList indices = {0};
    LIST_EACH(gpu, worker->gpus)
        LIST_PUSH(arena, &indices, (*gpu)->index);
    int_list_sort(indices);
    return indices;
}

static void add_number_if(Table *table, bool known, int number)
{
    if (known)
        table_number(table, number);
    else
        table_skip(table);
}

static void add_share(Table *table, Arena *arena, const WorkerPlan *worker)
{
    table_worker_row(table, worker->pool->config->name, worker->index);
    table_cell(table, STYLE_PLAIN, "%s", quantity_cpus(worker->cpus).text);
    table_cell(table, STYLE_PLAIN, "%d", worker->threads);
    table_cell(table, STYLE_PLAIN, "%s", worker->memory ? quantity_size(worker->memory).text : "");
    table_numbers(table, gpu_indices(arena, worker));
    bool shares = worker->gpus.count > 0 && worker->gpu_share < GPU_WHOLE;
    table_cell(table, STYLE_PLAIN, "%s", shares ? quantity_gpus(worker->gpu_share).text : "");
    add_number_if(table, worker->port > 0, worker->port);
    add_number_if(table, worker->rank >= 0, worker->rank);
    table_numbers(table, worker->nodes);
    if (worker->confined)
        table_numbers(table, worker->cpu_list);
    else
        table_cell(table, STYLE_DIM, "any");
}

static void draw_shares(View *view, Arena *arena, const Plan *plan)
{
    AUTO_TABLE Table *table = table_new(share_columns, COUNT_OF(share_columns));
    LIST_EACH(pool, plan->pools)
        LIST_EACH(worker, pool->workers)
            add_share(table, arena, *worker);
    table_draw(table, view);
}

/* What the worker gets of an account, whether it stated that or shares what is left. */
static int64_t share_of(const WorkerPlan *worker, const Claim *account)
{
    if (account->kind == CLAIM_CPUS)
        return worker->cpus;
    if (account->kind == CLAIM_MEMORY)
        return worker->memory;
    const Claim *claim = claim_find(worker->claims, account);
    return claim ? claim->amount : 0;
}

static int64_t handed_out(const Plan *plan, const Claim *account)
{
    int64_t sum = 0;
    LIST_EACH(pool, plan->pools)
        LIST_EACH(worker, pool->workers)
            sum += share_of(*worker, account);
    return sum;
}

/* "7 of 7.5 CPUs". NULL for the accounts that the tree shows, and for those that nobody uses. */
static const char *describe_account(Arena *arena, const Plan *plan, const Claim *account)
{
    ClaimKind kind = account->kind;
    bool listed = kind == CLAIM_CPUS || kind == CLAIM_MEMORY || kind == CLAIM_RESOURCE;
    int64_t sum = listed ? handed_out(plan, account) : 0;
    if (sum == 0 || (kind == CLAIM_MEMORY && plan->machine->memory == 0))
        return NULL;
    if (kind == CLAIM_CPUS)
        return arena_format(arena, "%s of %s CPUs", quantity_cpus(sum).text,
                            quantity_cpus(account->amount).text);
    if (kind == CLAIM_MEMORY)
        return arena_format(arena, "%s of %s memory", quantity_size(sum).text,
                            quantity_size(account->amount).text);
    return arena_format(arena, "%" PRId64 " of %" PRId64 " %s", sum, account->amount,
                        account->name);
}

static void draw_totals(View *view, Arena *arena, const Plan *plan)
{
    AUTO_TEXT Text totals = {0};
    LIST_EACH(account, plan->capacity) {
        const char *total = describe_account(arena, plan, account);
        if (total)
            text_format(&totals, "%s%s", totals.length > 0 ? ", " : "", total);
    }
    if (totals.length > 0)
        view_sentence(view, "Handed out: ", STYLE_PLAIN, totals.bytes);
}

static bool has_workers(const Plan *plan)
{
    LIST_EACH(pool, plan->pools)
        if (pool->workers.count > 0)
            return true;
    return false;
}

void plan_view_draw(View *view, const Plan *plan)
{
    AUTO_ARENA Arena *arena = arena_new();
    draw_pools(view, arena, plan);
    view_end_line(view);
    if (!has_workers(plan)) {
        topology_view_draw(view, plan->machine, plan);
        return;
    }
    draw_shares(view, arena, plan);
    view_end_line(view);
    topology_view_draw(view, plan->machine, plan);
    draw_totals(view, arena, plan);
    view_end_line(view);
    environment_view_draw(view, plan);
}
