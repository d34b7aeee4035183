#include "drover/control/report.h"

#include "members.h"

enum { PIECE_SIZE = 60 << 10 };

static void add_node(Text *out, const Node *node)
{
    member_number(out, "id", node->id);
    member_number(out, "memory", node->memory);
    member_literal(out, "cores", "[");
    LIST_EACH(core, node->cores) {
        add_separator(out);
        add_numbers(out, *core);
    }
    text_add(out, "]}");
}

static void add_gpu(Text *out, const Gpu *gpu)
{
    member_number(out, "index", gpu->index);
    member_string(out, "uuid", gpu->uuid);
    member_string(out, "name", gpu->name);
    member_size(out, "memory", gpu->memory);
    member_string(out, "pci", gpu->pci);
    member_number(out, "node", gpu->node);
    if (gpu->mig)
        member_literal(out, "mig", "true");
    if (gpu->exclusive)
        member_literal(out, "exclusive", "true");
    if (gpu->busy)
        member_literal(out, "busy", "true");
    text_add(out, "}");
}

void report_machine(Text *out, const Machine *machine)
{
    text_add(out, "{");
    member_string(out, "host", machine->host);
    member_literal(out, "cpus", quantity_cpus(machine->cpus).text);
    member_size(out, "memory", machine->memory);
    text_add(out, ",\n \"nodes\": [");
    LIST_EACH(node, machine->nodes) {
        open_element(out, node == machine->nodes.items);
        add_node(out, node);
    }
    text_add(out, "],\n \"gpus\": [");
    LIST_EACH(gpu, machine->gpus) {
        open_element(out, gpu == machine->gpus.items);
        add_gpu(out, gpu);
    }
    text_add(out, "]");
    if (machine->notes.count > 0) {
        text_add(out, ",\n ");
        member_strings(out, "notes", machine->notes);
    }
    text_add(out, "}");
}

static void member_environment(Text *out, Environment environment)
{
    member_literal(out, "env", "{");
    size_t start = out->length;
    LIST_EACH(variable, environment) {
        if (!variable->value)
            continue;
        if (out->length > start)
            text_append(out, ", ", 2);
        add_string(out, variable->name);
        text_append(out, ": ", 2);
        add_string(out, variable->secret ? REPORT_MASK : variable->value);
    }
    text_add(out, "}");
}

static void add_gpu_members(Text *out, const WorkerPlan *worker)
{
    member_literal(out, "gpus", "[");
    LIST_EACH(gpu, worker->gpus) {
        add_separator(out);
        add_number(out, (*gpu)->index);
    }
    text_add(out, "]");
    if (worker->gpus.count > 0)
        member_literal(out, "gpu_fraction", quantity_gpus(worker->gpu_share).text);
}

/* `cpu_list` is the worker's, already written as JSON. */
static void add_worker_members(Text *out, const WorkerPlan *worker, const Text *cpu_list)
{
    text_add(out, "\"pool\": ");
    add_string(out, worker->pool->config->name);
    member_number(out, "index", worker->index);
    if (worker->rank >= 0)
        member_number(out, "rank", worker->rank);
    member_strings(out, "command", worker->command);
    member_literal(out, "cpus", quantity_cpus(worker->cpus).text);
    add_key(out, "cpu_list");
    text_append(out, cpu_list->bytes, cpu_list->length);
    add_key(out, "nodes");
    add_numbers(out, worker->nodes);
    member_size(out, "memory", worker->memory);
    add_gpu_members(out, worker);
    member_number(out, "threads", worker->threads);
    if (worker->port > 0)
        member_number(out, "port", worker->port);
    member_environment(out, worker->env);
}

void report_worker_members(Text *out, const WorkerPlan *worker)
{
    AUTO_TEXT Text cpu_list = {0};
    add_numbers(&cpu_list, worker->cpu_list);
    add_worker_members(out, worker, &cpu_list);
}

static void add_missing(Text *out, const Plan *plan)
{
    int count = 0;
    LIST_EACH(pool, plan->pools)
        LIST_EACH(missing, pool->missing) {
            open_element(out, count++ == 0);
            member_string(out, "pool", pool->config->name);
            member_string(out, "resource", missing->resource);
            add_key(out, "amount");
            text_format(out, "%.15g", missing->amount);
            member_string(out, "message", missing->message);
            text_add(out, "}");
        }
}

static void add_pools(Text *out, const Plan *plan)
{
    LIST_EACH(pool, plan->pools) {
        open_element(out, pool == plan->pools.items);
        member_string(out, "name", pool->config->name);
        member_number(out, "workers", pool->workers.count);
        member_string(out, "why", pool->why ? pool->why : "");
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
                add_numbers(&cpu_list, (*worker)->cpu_list);
            }
            open_element(piece, !previous);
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
    member_strings(&piece, "warnings", plan->warnings);
    text_add(&piece, ",\n \"pools\": [");
    add_pools(&piece, plan);
    text_add(&piece, "],\n \"workers\": [");
    write_workers(out, &piece, plan);
    text_add(&piece, "]}\n");
    flush_piece(out, &piece);
}
