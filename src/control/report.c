#include "drover/control/report.h"

#include "drover/base/json.h"

enum { PIECE_SIZE = 60 << 10 };

static void add_node(Text *out, const Node *node)
{
    json_member_number(out, "id", node->id);
    json_member_number(out, "memory", node->memory);
    json_member_literal(out, "cores", "[");
    LIST_EACH(core, node->cores) {
        json_add_separator(out);
        json_add_numbers(out, *core);
    }
    text_add(out, "]}");
}

static void add_gpu(Text *out, const Gpu *gpu)
{
    json_member_number(out, "index", gpu->index);
    json_member_string(out, "uuid", gpu->uuid);
    json_member_string(out, "name", gpu->name);
    json_member_size(out, "memory", gpu->memory);
    json_member_string(out, "pci", gpu->pci);
    json_member_number(out, "node", gpu->node);
    if (gpu->mig)
        json_member_bool(out, "mig", true);
    if (gpu->exclusive)
        json_member_bool(out, "exclusive", true);
    if (gpu->busy)
        json_member_bool(out, "busy", true);
    text_add(out, "}");
}

void report_machine(Text *out, const Machine *machine)
{
    text_add(out, "{");
    json_member_string(out, "host", machine->host);
    json_member_literal(out, "cpus", quantity_cpus(machine->cpus).text);
    json_member_size(out, "memory", machine->memory);
    text_add(out, ",\n \"nodes\": [");
    LIST_EACH(node, machine->nodes) {
        json_open_element(out, node == machine->nodes.items);
        add_node(out, node);
    }
    text_add(out, "],\n \"gpus\": [");
    LIST_EACH(gpu, machine->gpus) {
        json_open_element(out, gpu == machine->gpus.items);
        add_gpu(out, gpu);
    }
    text_add(out, "]");
    if (machine->notes.count > 0) {
        text_add(out, ",\n ");
        json_member_strings(out, "notes", machine->notes);
    }
    text_add(out, "}");
}

static void member_environment(Text *out, Environment environment)
{
    json_member_literal(out, "env", "{");
    size_t start = out->length;
    LIST_EACH(variable, environment) {
        if (!variable->value)
            continue;
        if (out->length > start)
            text_append(out, ", ", 2);
        json_add_string(out, variable->name);
        text_append(out, ": ", 2);
        json_add_string(out, variable->secret ? REPORT_MASK : variable->value);
    }
    text_add(out, "}");
}

static void add_gpu_members(Text *out, const WorkerPlan *worker)
{
    json_member_literal(out, "gpus", "[");
    LIST_EACH(gpu, worker->gpus) {
        json_add_separator(out);
        json_add_number(out, (*gpu)->index);
    }
    text_add(out, "]");
    if (worker->gpus.count > 0)
        json_member_literal(out, "gpu_fraction", quantity_gpus(worker->gpu_share).text);
}

/* `cpu_list` is the worker's, already written as JSON. */
static void add_worker_members(Text *out, const WorkerPlan *worker, const Text *cpu_list)
{
    json_member_string(out, "pool", worker->pool->config->name);
    json_member_number(out, "index", worker->index);
    if (worker->rank >= 0)
        json_member_number(out, "rank", worker->rank);
    json_member_strings(out, "command", worker->command);
    json_member_literal(out, "cpus", quantity_cpus(worker->cpus).text);
    json_add_key(out, "cpu_list");
    text_append(out, cpu_list->bytes, cpu_list->length);
    json_add_key(out, "nodes");
    json_add_numbers(out, worker->nodes);
    json_member_size(out, "memory", worker->memory);
    add_gpu_members(out, worker);
    json_member_number(out, "threads", worker->threads);
    if (worker->port > 0)
        json_member_number(out, "port", worker->port);
    member_environment(out, worker->env);
}

void report_worker_members(Text *out, const WorkerPlan *worker)
{
    AUTO_TEXT Text cpu_list = {0};
    json_add_numbers(&cpu_list, worker->cpu_list);
    add_worker_members(out, worker, &cpu_list);
}

void report_worker_brief(Text *out, const WorkerPlan *worker)
{
    json_member_string(out, "pool", worker->pool->config->name);
    json_member_number(out, "index", worker->index);
    json_member_literal(out, "cpus", quantity_cpus(worker->cpus).text);
    json_member_size(out, "memory", worker->memory);
    if (worker->gpus.count > 0)
        add_gpu_members(out, worker);
}

void report_proposal(Text *out, const PoolPlan *pool)
{
    text_add(out, "{\"machine\": ");
    report_machine(out, pool->plan->machine);
    text_add(out, ",\n ");
    json_member_string(out, "pool", pool->config->name);
    text_add(out, ",\n \"workers\": [");
    LIST_EACH(worker, pool->workers) {
        json_open_element(out, worker == pool->workers.items);
        report_worker_members(out, *worker);
        text_add(out, "}");
    }
    text_add(out, "]}\n");
}

static void add_missing(Text *out, const Plan *plan)
{
    int count = 0;
    LIST_EACH(pool, plan->pools)
        LIST_EACH(missing, pool->missing) {
            json_open_element(out, count++ == 0);
            json_member_string(out, "pool", pool->config->name);
            json_member_string(out, "resource", missing->resource);
            json_add_key(out, "amount");
            text_format(out, "%.15g", missing->amount);
            json_member_string(out, "message", missing->message);
            text_add(out, "}");
        }
}

static void add_pools(Text *out, const Plan *plan)
{
    LIST_EACH(pool, plan->pools) {
        json_open_element(out, pool == plan->pools.items);
        json_member_string(out, "name", pool->config->name);
        json_member_number(out, "workers", pool->workers.count);
        json_member_string(out, "why", pool->why ? pool->why : "");
        text_add(out, "}");
    }
}

static void flush_piece(FILE *out, Text *piece)
{
    fwrite(piece->bytes, 1, piece->length, out);
    text_truncate(piece, 0);
}

static void write_workers(FILE *out, Text *piece, const Plan *plan)
{
    /* Neighbours mostly have the same CPUs, and that list is most of a worker's text. */
    AUTO_TEXT Text cpu_list = {0};
    const WorkerPlan *previous = NULL;
    LIST_EACH(pool, plan->pools)
        LIST_EACH(worker, pool->workers) {
            if (!previous || !int_list_equal(previous->cpu_list, (*worker)->cpu_list)) {
                text_truncate(&cpu_list, 0);
                json_add_numbers(&cpu_list, (*worker)->cpu_list);
            }
            json_open_element(piece, !previous);
            add_worker_members(piece, *worker, &cpu_list);
            text_add(piece, "}");
            if (piece->length >= PIECE_SIZE)
                flush_piece(out, piece);
            previous = *worker;
        }
}

void report_plan(FILE *out, const Plan *plan)
{
    AUTO_TEXT Text piece = {0};
    text_format(&piece, "{\"fits\": %s,\n \"missing\": [", plan->fits ? "true" : "false");
    add_missing(&piece, plan);
    text_add(&piece, "],\n ");
    json_member_strings(&piece, "warnings", plan->warnings);
    text_add(&piece, ",\n \"pools\": [");
    add_pools(&piece, plan);
    text_add(&piece, "],\n \"workers\": [");
    write_workers(out, &piece, plan);
    text_add(&piece, "]}\n");
    flush_piece(out, &piece);
}
