#include <string.h>

#include "commands.h"
#include "status_view.h"

/* The report has a line for each worker, and two more. */
static bool lists_many(const Text *report)
{
    const char *line = text_string(report);
    for (int count = 0; count <= STATUS_UNFOLDED + 2; count++, line++)
        if (!(line = strchr(line, '\n')))
            return false;
    return true;
}

static void print_json(const Snapshot *snapshot, const Reply *reply)
{
    LIST_EACH(entry, snapshot->entries)
        snapshot_measure(snapshot, entry, NULL);
    snapshot_print_json(snapshot, reply, false);
}

static void print_text(const Snapshot *snapshot, const char *target, bool cards)
{
    AUTO_VIEW View view = view_for(stdout);
    if (!cards || snapshot->entries.count == 0)
        status_view_draw(&view, snapshot, !target);
    for (int at = 0; cards && at < snapshot->entries.count; at++) {
        if (at > 0)
            view_end_line(&view);
        worker_view_draw(&view, snapshot, &snapshot->entries.items[at]);
    }
    view_print(&view, stdout);
}

int command_status(const Invocation *invocation)
{
    const char *target = invocation_target(invocation);
    bool cards = target && strchr(target, ':');
    ControlRequest request = {.detail = cards || invocation->json};
    AUTO_REPLY Reply reply = connection_ask(invocation, VERB_STATUS, target, request, NULL);
    AUTO_SNAPSHOT Snapshot snapshot = {0};
    /* Measuring that many would take several times as long as all the rest. */
    if (invocation->json && lists_many(&reply.data))
        fwrite(reply.data.bytes, 1, reply.data.length, stdout);
    else if (!snapshot_read(&snapshot, &reply))
        return reply_complain(&reply);
    else if (invocation->json)
        print_json(&snapshot, &reply);
    else
        print_text(&snapshot, target, cards);
    return reply_complain(&reply);
}
