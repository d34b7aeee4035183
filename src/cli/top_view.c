#include "top_view.h"

#include <sys/param.h>

#include "status_parts.h"

enum {
    TEXT_COLUMNS = 62,
    GPU_TEXT_COLUMNS = 96,
    SHORTEST_BAR = 4,
    LONGEST_BAR = 24,
    USUAL_BAR = 10
};

static const Column columns[] = {
    {"WORKER", .least = 12},
    {.title = "STATE"},
    {"JOB", .right = true, .optional = true},
    {"PID", .right = true, .expendable = 5},
    {"UPTIME", .right = true, .expendable = 6},
    {"RESTARTS", .right = true, .expendable = 4},
    {.title = "CPUS"},
    {.title = "MEMORY"},
    {"CARDS", .least = 5, .expendable = 3, .optional = true},
    {"GPUS", .expendable = 1, .optional = true},
    {"GPU MEMORY", .expendable = 2, .optional = true},
};

typedef struct {
    Table *table;
    Arena *arena;
    int bar_columns;
} Drawing;

/* The figure is padded, so that the columns stand still while it changes. */
static void add_meter(const Drawing *drawing, int64_t used, int64_t share, const char *figure,
                      int figure_columns)
{
    if (used == UNKNOWN) {
        table_cell(drawing->table, STYLE_DIM, "%-*s", drawing->bar_columns + 1 + figure_columns,
                   "-");
        return;
    }
    AUTO_TEXT Text bar = {0};
    view_bar(&bar, (double)used, (double)share, drawing->bar_columns);
    /* Some way over, as a worker that is exactly busy measures a little above as often as below. */
    bool over = share > 0 && used > share + share / 10;
    table_cell(drawing->table, over ? STYLE_WARNING : STYLE_ACCENT, "%s %-*s", bar.bytes,
               figure_columns, figure);
}

static void add_rate(const Drawing *drawing, int64_t used, int64_t share, int64_t whole)
{
    const char *figure =
        arena_format(drawing->arena, "%.2f/%g", (double)used / whole, (double)share / whole);
    add_meter(drawing, used, share, figure, 0);
}

static void add_size(const Drawing *drawing, Bytes used, Bytes share)
{
    int figure_columns = (int)sizeof "999.9M/4G" - 1;
    add_meter(drawing, used, share, status_memory(drawing->arena, used, share), figure_columns);
}

static void add_row(const Drawing *drawing, const Entry *entry)
{
    entry_begin_row(drawing->table, entry);
    add_rate(drawing, entry->use.cpus, entry->cpus, CPU_WHOLE);
    add_size(drawing, entry->use.memory, entry->memory);
    if (entry->gpus.count == 0)
        return;
    table_numbers(drawing->table, entry->gpus);
    add_rate(drawing, entry->use.gpus, entry->gpu_share * entry->gpus.count, GPU_WHOLE);
    add_size(drawing, entry->use.gpu_memory, entry->gpu_memory);
}

static int bar_columns(const View *view, Window window)
{
    bool gpus = false;
    LIST_EACH(entry, window)
        gpus |= entry->gpus.count > 0;
    int fitting =
        gpus ? (view->columns - GPU_TEXT_COLUMNS) / 5 : (view->columns - TEXT_COLUMNS) / 3;
    return view->columns ? MAX(SHORTEST_BAR, MIN(fitting, LONGEST_BAR)) : USUAL_BAR;
}

void top_view_draw_table(View *view, const Snapshot *snapshot, Window window)
{
    AUTO_TABLE Table *table = table_new(columns, COUNT_OF(columns));
    Drawing drawing = {table, snapshot->arena, bar_columns(view, window)};
    LIST_EACH(entry, window)
        add_row(&drawing, entry);
    table_draw(table, view);
}

void top_view_draw_notes(View *view, const Snapshot *snapshot, int most)
{
    static const Style worst_first[] = {STYLE_BAD, STYLE_WARNING, STYLE_ACCENT, STYLE_GOOD};
    GroupList groups = status_groups(snapshot);
    int drawn = 0;
    for (size_t rank = 0; rank < COUNT_OF(worst_first); rank++)
        LIST_EACH(group, groups) {
            const Entry *first = group->entries.items[0];
            if (drawn == most || entry_is_calm(first) || entry_style(first) != worst_first[rank])
                continue;
            if (drawn++ == 0)
                view_end_line(view);
            view_line(view, STYLE_PLAIN, "%s  %s", group_label(snapshot->arena, group),
                      group_note(snapshot->arena, group));
        }
}
