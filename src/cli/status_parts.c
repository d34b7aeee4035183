#include "status_parts.h"

#include <string.h>

/* The worst first, as the line of health lists them. */
static const struct Look {
    const char *state;
    Style style;
} looks[] = {
    {"stuck", STYLE_BAD},       {"failed", STYLE_BAD},      {"backoff", STYLE_BAD},
    {"waiting", STYLE_WARNING}, {"stopped", STYLE_WARNING}, {"stopping", STYLE_WARNING},
    {"leaving", STYLE_WARNING}, {"starting", STYLE_ACCENT}, {"ready", STYLE_GOOD},
    {"finished", STYLE_PLAIN},
};

const char *entry_state(const Entry *entry)
{
    if (entry->stuck)
        return "stuck";
    return entry->leaving ? "leaving" : entry->state;
}

static const struct Look *look_of(const Entry *entry)
{
    const struct Look *look = looks;
    while (look < looks + COUNT_OF(looks) - 1 && !string_equal(look->state, entry_state(entry)))
        look++;
    return look;
}

Style entry_style(const Entry *entry)
{
    return look_of(entry)->style;
}

/* How it last ended, unless somebody asked for that or its work is done. */
static const char *mishap(const Entry *entry)
{
    bool expected =
        string_equal(entry->last_exit.reason, "stopped") || string_equal(entry->state, "finished");
    return expected || entry->stuck ? NULL : entry->last_exit.message;
}

bool entry_is_calm(const Entry *entry)
{
    return !entry->stuck && !entry->waiting && !mishap(entry);
}

static bool are_alike(const Entry *left, const Entry *right)
{
    return string_equal(entry_state(left), entry_state(right)) &&
           string_equal(left->waiting, right->waiting) && string_equal(mishap(left), mishap(right));
}

GroupList status_groups(const Snapshot *snapshot)
{
    GroupList groups = {0};
    int pool_begins = 0;
    LIST_EACH(entry, snapshot->entries) {
        if (entry > snapshot->entries.items && !string_equal(entry->pool, entry[-1].pool))
            pool_begins = groups.count;
        int at = pool_begins;
        while (at < groups.count && !are_alike(groups.items[at].entries.items[0], entry))
            at++;
        if (at == groups.count)
            LIST_PUSH(snapshot->arena, &groups, (Group){0});
        LIST_PUSH(snapshot->arena, &groups.items[at].entries, entry);
    }
    return groups;
}

const char *group_label(Arena *arena, const Group *group)
{
    IntList indices = {0};
    LIST_EACH(entry, group->entries)
        LIST_PUSH(arena, &indices, (*entry)->index);
    AUTO_TEXT Text ranges = {0};
    text_add_ranges(&ranges, indices);
    return arena_format(arena, "%s:%s", group->entries.items[0]->pool, ranges.bytes);
}

const char *group_note(Arena *arena, const Group *group)
{
    const Entry *latest = group->entries.items[0], *soonest = latest;
    if (latest->stuck)
        return "has outlived KILL, and keeps what it holds; see `dmesg`";
    if (entry_is_calm(latest))
        return NULL;
    LIST_EACH(entry, group->entries) {
        latest = (*entry)->last_exit.ago < latest->last_exit.ago ? *entry : latest;
        soonest = (*entry)->retry_in < soonest->retry_in ? *entry : soonest;
    }
    AUTO_TEXT Text note = {0};
    if (mishap(latest))
        text_format(&note, "%s, %s%s ago", mishap(latest),
                    group->entries.count > 1 ? "the latest " : "",
                    status_span(latest->last_exit.ago).text);
    if (soonest->retry_in != UNKNOWN)
        text_format(&note, "; next try in %s", status_span(soonest->retry_in + 999).text);
    if (latest->waiting)
        text_format(&note, "%s%s", note.length > 0 ? "; " : "", latest->waiting);
    return arena_copy_string(arena, text_string(&note));
}

Label status_span(Millis time)
{
    return time == UNKNOWN ? (Label){""} : quantity_time(time - time % 1000);
}

const char *status_memory(Arena *arena, Bytes used, Bytes share)
{
    if (used == UNKNOWN && share == 0)
        return "";
    return arena_format(arena, "%s/%s", used == UNKNOWN ? "-" : quantity_size(used).text,
                        share == 0 ? "-" : quantity_size(share).text);
}

static void add_unless_zero(Table *table, int number)
{
    if (number)
        table_number(table, number);
    else
        table_skip(table);
}

void entry_begin_row(Table *table, const Entry *entry)
{
    table_row(table);
    table_cell(table, STYLE_PLAIN, "%s:%d", entry->pool, entry->index);
    table_cell(table, entry_style(entry), "%s", entry_state(entry));
    add_unless_zero(table, entry->job);
    add_unless_zero(table, entry->pid);
    table_cell(table, STYLE_PLAIN, "%s", status_span(entry->uptime).text);
    table_cell(table, entry->restarts ? STYLE_WARNING : STYLE_PLAIN, "%d", entry->restarts);
}

static void describe_counts(const Snapshot *snapshot, Text *out)
{
    int counts[COUNT_OF(looks)] = {0};
    LIST_EACH(entry, snapshot->entries)
        counts[look_of(entry) - looks]++;
    for (size_t at = 0; at < COUNT_OF(looks); at++)
        if (counts[at] > 0)
            text_format(out, "%s%d %s", out->length > 0 ? ", " : "", counts[at], looks[at].state);
    if (out->length == 0)
        text_add(out, "no workers");
}

void status_draw_health(View *view, const Snapshot *snapshot)
{
    AUTO_TEXT Text line = {0};
    describe_counts(snapshot, &line);
    if (string_equal(snapshot->activity, "stopping"))
        text_add(&line, "; drover is stopping");
    else if (snapshot->activity)
        text_format(&line, "; %s under way", snapshot->activity);
    text_format(&line, " (instance %s, pid %d, up %s)", snapshot->name, snapshot->pid,
                status_span(snapshot->uptime).text);
    view_verdict(view, snapshot->healthy ? STYLE_GOOD : STYLE_BAD,
                 snapshot->healthy ? "Healthy: " : "Not healthy: ", line.bytes);
    if (snapshot->batch.total > 0)
        view_verdict(view, STYLE_BOLD, "Jobs: ",
                     arena_format(snapshot->arena, "%d of %d done, %d failed", snapshot->batch.done,
                                  snapshot->batch.total, snapshot->batch.failed));
    if (snapshot->dropped_log_bytes > 0)
        view_verdict(view, STYLE_WARNING, "Logs dropped: ",
                     arena_format(snapshot->arena, "%s could not be written",
                                  quantity_size(snapshot->dropped_log_bytes).text));
}
