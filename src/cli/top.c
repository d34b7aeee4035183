#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "commands.h"
#include "gpu_use.h"
#include "screen.h"
#include "status_parts.h"
#include "top_view.h"

enum {
    INTERVAL = 1000,
    FIRST_INTERVAL = 400, /* until a row has its second measurement, and so its CPU use */
    ROWS_PER_NOTE = 6,
};

typedef struct {
    Invocation invocation;
    Snapshot snapshot;
    Window shown;
    int first;  /* the entry at the top */
    int page;   /* how many fit */
    Millis due; /* when to ask again */
} Top;

static void measure(const Snapshot *snapshot, Window window)
{
    AUTO_ARENA Arena *arena = arena_new();
    GpuReading *reading = gpu_reading_new(arena);
    LIST_EACH(entry, window) {
        IntList pids;
        snapshot_measure(snapshot, entry, &pids);
        gpu_reading_measure(reading, entry, pids);
        free(pids.items);
    }
}

static int print_frame(const Snapshot *snapshot, const Reply *reply, bool json)
{
    Window all = {snapshot->entries.items, snapshot->entries.count};
    LIST_EACH(entry, all)
        snapshot_measure(snapshot, entry, NULL);
    poll(NULL, 0, FIRST_INTERVAL);
    measure(snapshot, all);
    if (json) {
        snapshot_print_json(snapshot, reply, true);
        return reply->status;
    }
    AUTO_VIEW View view = view_for(stdout);
    status_draw_health(&view, snapshot);
    view_end_line(&view);
    top_view_draw_table(&view, snapshot, all);
    top_view_draw_notes(&view, snapshot, INT32_MAX);
    view_print(&view, stdout);
    return reply->status;
}

static int count_lines(const View *view)
{
    int count = 0;
    for (const char *line = text_string(&view->text); (line = strchr(line, '\n')); line++)
        count++;
    return count;
}

/* Scrolls within bounds, and measures the rows that have just come into view. */
static void choose_window(Top *top, int room)
{
    int count = top->snapshot.entries.count;
    top->page = MAX(1, room);
    top->first = MAX(0, MIN(top->first, count - top->page));
    Window before = top->shown;
    top->shown = (Window){top->snapshot.entries.items + top->first, MIN(top->page, count)};
    if (before.items == top->shown.items && before.count == top->shown.count)
        return;
    measure(&top->snapshot, top->shown);
    LIST_EACH(entry, top->shown)
        if (entry->use.measured_at && entry->use.cpus == UNKNOWN)
            top->due = MIN(top->due, entry->use.measured_at + FIRST_INTERVAL);
}

static void draw(Top *top)
{
    const Snapshot *snapshot = &top->snapshot;
    int rows = screen_rows();
    AUTO_VIEW View view = view_for(stdout), notes = view;
    status_draw_health(&view, snapshot);
    view_end_line(&view);
    top_view_draw_notes(&notes, snapshot, rows / ROWS_PER_NOTE);
    /* The heading and the keys take a line each. */
    choose_window(top, rows - count_lines(&view) - count_lines(&notes) - 2);
    top_view_draw_table(&view, snapshot, top->shown);
    text_add(&view.text, text_string(&notes.text));
    for (int line = count_lines(&view); line < rows - 1; line++)
        view_end_line(&view);
    if (top->shown.count < snapshot->entries.count)
        view_line(&view, STYLE_DIM, "%d-%d of %d   ↑ ↓ PgUp PgDn Home End scroll   q quits",
                  top->first + 1, top->first + top->shown.count, snapshot->entries.count);
    else
        view_line(&view, STYLE_DIM, "q quits");
    screen_show(&view);
}

/* CPU use is a difference, so what was measured passes to the same trees in the new snapshot. */
static void replace_snapshot(Top *top, Snapshot fresh)
{
    LIST_EACH(entry, fresh.entries)
        LIST_EACH(old, top->shown)
            if (entry->keeper && entry->keeper == old->keeper && entry->pid == old->pid)
                entry->use = old->use;
    snapshot_free(&top->snapshot);
    top->snapshot = fresh;
    top->shown = (Window){0};
    top->due = snapshot_now() + INTERVAL;
}

static int scroll_step(const Top *top, Key key)
{
    const int all = top->snapshot.entries.count;
    const int steps[] = {[KEY_UP] = -1,  [KEY_PAGE_UP] = -top->page,  [KEY_HOME] = -all,
                         [KEY_DOWN] = 1, [KEY_PAGE_DOWN] = top->page, [KEY_END] = all};
    return steps[key];
}

/* Draws and scrolls until the next snapshot is due. False if the user has quit. */
static bool browse(Top *top)
{
    do {
        draw(top);
        Key key = screen_wait(MAX(0, top->due - snapshot_now()));
        if (key == KEY_QUIT)
            return false;
        top->first += scroll_step(top, key);
    } while (snapshot_now() < top->due);
    return true;
}

/* Returns the reply that held no report, or an empty one if the user has quit. */
static Reply watch(Top *top)
{
    while (browse(top)) {
        Reply reply =
            connection_ask(&top->invocation, VERB_STATUS, NULL, (ControlRequest){0}, NULL);
        Snapshot fresh;
        if (!snapshot_read(&fresh, &reply))
            return reply;
        replace_snapshot(top, fresh);
        reply_free(&reply);
    }
    return (Reply){0};
}

int command_top(const Invocation *invocation)
{
    AUTO_REPLY Reply first = connection_ask(invocation, VERB_STATUS, NULL,
                                            (ControlRequest){.detail = invocation->json}, NULL);
    Top top = {.invocation = *invocation, .due = snapshot_now() + INTERVAL};
    if (!snapshot_read(&top.snapshot, &first))
        return reply_complain(&first);
    if (invocation->json || !view_can_redraw(stdout)) {
        AUTO_SNAPSHOT Snapshot only = top.snapshot;
        return print_frame(&only, &first, invocation->json);
    }
    /* It stays with this instance, though another may start meanwhile. */
    top.invocation.name = arena_copy_string(invocation->arena, top.snapshot.name);
    screen_open();
    AUTO_REPLY Reply last = watch(&top);
    screen_close();
    snapshot_free(&top.snapshot);
    if (last.status == STATUS_NO_DAEMON) {
        text_truncate(&last.message, 0);
        text_format(&last.message, "instance %s has ended", top.invocation.name);
    }
    return reply_complain(&last);
}
