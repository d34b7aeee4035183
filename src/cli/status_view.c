#include "status_view.h"

#include <string.h>
#include <sys/param.h>

#include "display.h"
#include "status_parts.h"

/* The largest groups that keep a row for each worker. */
enum { UNFOLDED_CALM = 4, UNFOLDED_TROUBLE = 12, LABEL_COLUMNS = 24 };

static const Column columns[] = {
    {"WORKER", .least = 16},
    {.title = "STATE"},
    {"JOB", .right = true, .optional = true},
    {"PID", .right = true, .expendable = 1},
    {"UPTIME", .right = true, .expendable = 3},
    {"RESTARTS", .right = true},
    {"GPUS", .least = 8, .optional = true},
    {"CPUS", .right = true, .expendable = 4},
    {"MEMORY", .right = true, .expendable = 2},
};

/* The cells GPUS, CPUS and MEMORY. */
static void add_shares(Table *table, Arena *arena, const Entry *entry)
{
    AUTO_TEXT Text cards = {0};
    text_add_ranges(&cards, entry->gpus);
    if (entry->gpu_share > 0 && entry->gpu_share < GPU_WHOLE)
        text_format(&cards, " (%s)", quantity_gpus(entry->gpu_share).text);
    table_cell(table, STYLE_PLAIN, "%s", text_string(&cards));
    table_cell(table, STYLE_PLAIN, "%s", entry->cpus ? quantity_cpus(entry->cpus).text : "");
    table_cell(table, STYLE_PLAIN, "%s", status_memory(arena, entry->use.memory, entry->memory));
}

static IntList cards_of(Arena *arena, const Group *group)
{
    bool used[LIMIT_GPUS] = {0};
    LIST_EACH(entry, group->entries)
        LIST_EACH(card, (*entry)->gpus)
            if (*card < LIMIT_GPUS)
                used[*card] = true;
    IntList cards = {0};
    for (int card = 0; card < LIMIT_GPUS; card++)
        if (used[card])
            LIST_PUSH(arena, &cards, card);
    return cards;
}

/* The youngest's uptime, all their restarts and cards, and the shares if they are even. */
static Entry summarize(Arena *arena, const Group *group)
{
    Entry sum = *group->entries.items[0];
    sum.restarts = 0;
    sum.gpus = cards_of(arena, group);
    LIST_EACH(each, group->entries) {
        const Entry *entry = *each;
        sum.restarts += entry->restarts;
        sum.uptime = MIN(sum.uptime, entry->uptime);
        sum.cpus = sum.cpus == entry->cpus ? sum.cpus : 0;
        sum.memory = sum.memory == entry->memory ? sum.memory : 0;
        sum.gpu_share = sum.gpu_share == entry->gpu_share ? sum.gpu_share : 0;
    }
    return sum;
}

static void add_folded_row(Table *table, Arena *arena, const Group *group)
{
    Entry sum = summarize(arena, group);
    const char *label = group_label(arena, group);
    int shown = (int)display_fit(label, (int)strlen(sum.pool) + LABEL_COLUMNS);
    table_row(table);
    table_cell(table, STYLE_PLAIN, "%.*s%s", shown, label, label[shown] ? "…" : "");
    table_cell(table, entry_style(&sum), "%d %s", group->entries.count, entry_state(&sum));
    table_skip(table);
    table_skip(table);
    table_cell(table, STYLE_PLAIN, "%s", status_span(sum.uptime).text);
    table_cell(table, sum.restarts ? STYLE_WARNING : STYLE_PLAIN, "%d", sum.restarts);
    add_shares(table, arena, &sum);
}

static void add_row(Table *table, const Snapshot *snapshot, Entry *entry)
{
    snapshot_measure(snapshot, entry, NULL);
    entry_begin_row(table, entry);
    add_shares(table, snapshot->arena, entry);
}

static bool is_crowd(const Group *group)
{
    const Entry *first = group->entries.items[0];
    bool calm = entry_is_calm(first) && entry_style(first) != STYLE_WARNING;
    return group->entries.count > (calm ? UNFOLDED_CALM : UNFOLDED_TROUBLE);
}

/* Returns the pool of a folded row, or NULL if there is none. */
static const char *draw_table(View *view, const Snapshot *snapshot, GroupList groups, bool fold)
{
    Entry *entries = snapshot->entries.items;
    const Group **crowds = ARENA_NEW(snapshot->arena, const Group *, snapshot->entries.count);
    LIST_EACH(group, groups)
        if (fold && is_crowd(group))
            LIST_EACH(entry, group->entries)
                crowds[*entry - entries] = group;

    AUTO_TABLE Table *table = table_new(columns, COUNT_OF(columns));
    const char *folded = NULL;
    LIST_EACH(entry, snapshot->entries) {
        const Group *crowd = crowds[entry - entries];
        if (!crowd) {
            add_row(table, snapshot, entry);
        } else if (crowd->entries.items[0] == entry) {
            add_folded_row(table, snapshot->arena, crowd);
            folded = folded ? folded : entry->pool;
        }
    }
    table_draw(table, view);
    return folded;
}

/* Returns a worker whose card would say why it ended, or NULL. */
static const Entry *draw_notes(View *view, Arena *arena, GroupList groups)
{
    const Entry *ended = NULL;
    int drawn = 0;
    LIST_EACH(group, groups) {
        const Entry *first = group->entries.items[0];
        const char *note = group_note(arena, group);
        if (!note)
            continue;
        if (drawn++ == 0)
            view_end_line(view);
        const char *lead = arena_format(arena, "%s  ", group_label(arena, group));
        view_sentence(view, lead, STYLE_PLAIN, note);
        if (first->last_exit.reason && (!ended || entry_style(first) == STYLE_BAD))
            ended = first;
    }
    return ended;
}

void status_view_draw(View *view, const Snapshot *snapshot, bool fold)
{
    status_draw_health(view, snapshot);
    if (snapshot->entries.count == 0)
        return;
    view_end_line(view);
    GroupList groups = status_groups(snapshot);
    const char *folded =
        draw_table(view, snapshot, groups, fold && snapshot->entries.count > STATUS_UNFOLDED);
    const Entry *ended = draw_notes(view, snapshot->arena, groups);
    if (ended || folded)
        view_end_line(view);
    if (ended)
        view_line(view, STYLE_DIM, "`drover status %s:%d` shows its last stderr.", ended->pool,
                  ended->index);
    if (folded)
        view_line(view, STYLE_DIM, "`drover status %s` gives each worker a row.", folded);
}
