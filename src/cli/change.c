/* The commands that change something: start, stop, restart, scale, signal and reload. */
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "commands.h"
#include "connection.h"
#include "display.h"
#include "drover/base/json.h"
#include "view.h"

enum { BAR_COLUMNS = 20 };

static void show_progress(Frame frame, const char *text)
{
    AUTO_VIEW View view = view_for(stderr);
    AUTO_TEXT Text bar = {0}, words = {0};
    if (frame.total > 0) {
        view_bar(&bar, frame.number, frame.total, MIN(BAR_COLUMNS, view.columns / 4));
        text_format(&words, " %d/%d  ", frame.number, frame.total);
    }
    display_clean(&words, text, strlen(text));
    text_add(&view.text, CLEAR_LINE);
    view_add(&view, STYLE_ACCENT, text_string(&bar), bar.length);
    /* A line that reached the last column might wrap, and could then not be cleared. */
    view_add_cut(&view, STYLE_PLAIN, text_string(&words),
                 view.columns - 1 - display_width(text_string(&bar)));
    view_print(&view, stderr);
}

static void print_text(const Reply *reply)
{
    AUTO_TEXT Text clean = {0};
    display_clean_lines(&clean, text_string(&reply->message));
    fputs(clean.bytes, stdout);
}

static void print_json(const Reply *reply)
{
    AUTO_TEXT Text message = {0};
    json_write_string(&message, text_string(&reply->message), reply->message.length);
    printf("{\"ok\": %s, \"status\": %d, \"message\": %s}\n",
           reply->status == STATUS_FINE ? "true" : "false", reply->status, message.bytes);
}

static int change(const Invocation *invocation, const char *target, int number)
{
    ControlRequest request = {
        .number = number, .no_wait = invocation->no_wait, .progress = view_can_redraw(stderr)};
    /* Planning, or a worker that is slow to stop, can take long before there is a step to show. */
    AUTO_FREE char *begun = memory_format("%s%s%s…", invocation_verb_name(invocation->verb),
                                          target ? " " : "", target ? target : "");
    if (request.progress)
        show_progress((Frame){0}, begun);
    AUTO_REPLY Reply reply =
        connection_ask(invocation, invocation->verb, target, request, show_progress);
    if (request.progress)
        fputs(CLEAR_LINE, stderr);
    if (invocation->json)
        print_json(&reply);
    else if (reply.status == STATUS_FINE)
        print_text(&reply);
    return reply.status == STATUS_FINE ? STATUS_FINE : reply_complain(&reply);
}

int command_change(const Invocation *invocation)
{
    return change(invocation, invocation_target(invocation), 0);
}

int command_scale(const Invocation *invocation)
{
    const char *count = invocation->operands.items[1];
    int64_t workers = CONFIG_AUTO;
    Error error;
    if (strcmp(count, "auto") != 0 &&
        !quantity_parse_integer(count, 0, LIMIT_WORKERS, &workers, &error)) {
        error_prefix(&error, "scale takes a count or \"auto\"");
        return view_error(&error);
    }
    return change(invocation, invocation->operands.items[0], (int)workers);
}

int command_signal(const Invocation *invocation)
{
    int signal;
    Error error;
    if (!quantity_parse_signal(invocation->operands.items[0], &signal, &error))
        return view_error(&error);
    return change(invocation, invocation->operands.items[1], signal);
}
