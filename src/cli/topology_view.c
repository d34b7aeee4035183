#include "topology_view.h"

#include "table.h"
#include "topology.h"

enum { BAR_WIDTH = 10 };

static const Column columns[] = {
    {0},                                 /* the branch and its name */
    {.expendable = 1, .optional = true}, /* memory */
    {.least = 16},                       /* what it is */
    {.expendable = 2, .optional = true}, /* how much is handed out */
    {.least = 16, .optional = true},     /* to whom; or, without a plan, where it is */
};

typedef struct {
    Arena *arena;
    Table *table;
    bool planned;
} Drawing;

/* Where a line stands in the tree. */
typedef struct {
    const char *stem; /* what continues its parent's line; "" at the root */
    int left;         /* how many lines of this level are still to come */
} Level;

static const char *ranges(const Drawing *drawing, IntList numbers)
{
    AUTO_TEXT Text text = {0};
    text_add_ranges(&text, numbers);
    return arena_copy_string(drawing->arena, text_string(&text));
}

/* "GPU 2", "nodes 0-3". */
static const char *named(const Drawing *drawing, const char *noun, IntList ids)
{
    return arena_format(drawing->arena, "%s%s %s", noun, string_plural(ids.count),
                        ranges(drawing, ids));
}

static void begin_line(const Drawing *drawing, Level *level, const char *name, Bytes memory,
                       int count)
{
    table_row(drawing->table);
    table_cell(drawing->table, STYLE_PLAIN, "%s%s %s", level->stem, --level->left ? "├─" : "└─",
               name);
    if (memory == 0)
        table_skip(drawing->table);
    else if (count == 1)
        table_cell(drawing->table, STYLE_PLAIN, "%s", quantity_size(memory).text);
    else
        table_cell(drawing->table, STYLE_PLAIN, "%d × %s", count, quantity_size(memory).text);
}

static void add_bar(const Drawing *drawing, const Leaf *leaf)
{
    AUTO_TEXT Text bar = {0};
    /* Shares are rounded down, so all of a CPU or card may come to a little less than one. */
    view_bar(&bar, leaf->all.load * 1.01, leaf->count, BAR_WIDTH);
    table_cell(drawing->table, leaf->all.workers.count > 0 ? STYLE_GOOD : STYLE_DIM, "%s",
               bar.bytes);
}

static void add_occupants(const Drawing *drawing, const Leaf *leaf)
{
    add_bar(drawing, leaf);
    AUTO_TEXT Text workers = {0};
    occupants_describe(&leaf->all, &workers);
    if (workers.length > 0)
        table_cell(drawing->table, STYLE_ACCENT, "%s", workers.bytes);
    else
        table_cell(drawing->table, STYLE_DIM, "idle");
}

static void add_addresses(const Drawing *drawing, GpuList gpus)
{
    const char *first = gpus.items[0].pci, *last = gpus.items[gpus.count - 1].pci;
    table_skip(drawing->table);
    if (string_equal(first, last))
        table_cell(drawing->table, STYLE_DIM, "%s", first);
    else
        table_cell(drawing->table, STYLE_DIM, "%s%s %s", first, gpus.count > 2 ? " to" : ",", last);
}

static void draw_gpus(const Drawing *drawing, Level *level, LeafList leaves)
{
    LIST_EACH(leaf, leaves) {
        const Gpu *gpu = leaf->gpus.items;
        begin_line(drawing, level, named(drawing, gpu->mig ? "MIG on GPU" : "GPU", leaf->ids),
                   gpu->memory, leaf->count);
        table_cell(drawing->table, gpu->busy ? STYLE_WARNING : STYLE_PLAIN, "%s%s%s",
                   gpu->busy ? "(in use) " : "", gpu->exclusive ? "(exclusive) " : "",
                   *gpu->name ? gpu->name : "-");
        if (drawing->planned)
            add_occupants(drawing, leaf);
        else
            add_addresses(drawing, leaf->gpus);
    }
}

/* "16 cores × 2 threads", or "14 cores, 20 threads" where cores differ. */
static void add_shape(const Drawing *drawing, const Branch *branch)
{
    int cores = branch->node->cores.count, cpus = branch->cpus.count / branch->ids.count;
    bool even = true;
    LIST_EACH(core, branch->node->cores)
        even = even && core->count * cores == cpus;
    AUTO_TEXT Text shape = {0};
    text_format(&shape, "%d core%s", cores, string_plural(cores));
    if (cpus > cores)
        text_format(&shape, even ? " × %d threads" : ", %d threads", even ? cpus / cores : cpus);
    table_cell(drawing->table, STYLE_PLAIN, "%s%s", shape.bytes,
               branch->ids.count > 1 ? " each" : "");
}

static void add_cpus(const Drawing *drawing, const Branch *branch)
{
    if (branch->cpus.count == 0) {
        table_cell(drawing->table, STYLE_DIM, "no CPUs");
        return;
    }
    if (!drawing->planned) {
        add_shape(drawing, branch);
        table_skip(drawing->table);
    }
    table_cell(drawing->table, STYLE_PLAIN, "%s", named(drawing, "CPU", branch->cpus.ids));
    if (branch->parts.count > 1)
        add_bar(drawing, &branch->cpus);
    else if (drawing->planned)
        add_occupants(drawing, &branch->cpus);
}

static void draw_branch(const Drawing *drawing, Level *level, const Branch *branch)
{
    begin_line(drawing, level, named(drawing, "node", branch->ids), branch->node->memory,
               branch->ids.count);
    add_cpus(drawing, branch);
    LeafList parts = branch->parts.count > 1 ? branch->parts : (LeafList){0};
    Level below = {level->left ? "│  " : "   ", parts.count + branch->gpus.count};
    LIST_EACH(part, parts) {
        const char *name =
            arena_format(drawing->arena, "%d CPU%s", part->count, string_plural(part->count));
        begin_line(drawing, &below, name, 0, 0);
        table_cell(drawing->table, STYLE_PLAIN, "%s", ranges(drawing, part->ids));
        add_occupants(drawing, part);
    }
    draw_gpus(drawing, &below, branch->gpus);
}

static void draw_summary(View *view, const Machine *machine)
{
    AUTO_TEXT Text lead = {0}, summary = {0};
    int listed = machine_cpu_count(machine);
    text_format(&lead, "%s: ", *machine->host ? machine->host : "machine");
    text_format(&summary, "%s CPU%s", quantity_cpus(machine->cpus).text,
                machine->cpus == CPU_WHOLE ? "" : "s");
    if (machine->cpus < listed * CPU_WHOLE)
        text_format(&summary, " (a quota, on any of %d)", listed);
    if (machine->memory > 0)
        text_format(&summary, ", %s of memory%s", quantity_size(machine->memory).text,
                    machine->memory_limited ? " (a cgroup's limit)" : "");
    if (machine->gpus.count > 0)
        text_format(&summary, ", %d GPU%s", machine->gpus.count,
                    string_plural(machine->gpus.count));
    else if (machine->driver != DRIVER_NOT_ASKED)
        text_add(&summary, machine->driver == DRIVER_ANSWERED ? ", no GPUs" : ", GPUs unknown");
    if (machine->hidden_gpus.count > 0)
        text_format(&summary, " (CUDA_VISIBLE_DEVICES hides %d)", machine->hidden_gpus.count);
    view_sentence(view, lead.bytes, STYLE_PLAIN, summary.bytes);
}

void topology_view_draw(View *view, const Machine *machine, const Plan *plan)
{
    AUTO_ARENA Arena *arena = arena_new();
    AUTO_TABLE Table *table = table_new(columns, COUNT_OF(columns));
    Drawing drawing = {arena, table, plan != NULL};
    Topology topology = topology_fold(arena, machine, plan);
    Level root = {"", topology.branches.count + topology.loose_gpus.count};
    LIST_EACH(branch, topology.branches)
        draw_branch(&drawing, &root, branch);
    draw_gpus(&drawing, &root, topology.loose_gpus);
    draw_summary(view, machine);
    table_draw(table, view);
}
