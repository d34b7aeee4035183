/* start, stop, restart, scale, signal and reload: commands that change something and report how it
 * went. */
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "connection.h"
#include "drover/base/json.h"
#include "view.h"

enum { BAR_COLUMNS = 20 };

#define CLEAR_LINE "\r\033[K"

static void show_progress(Frame frame, const char *text)
{
    AUTO_VIEW View view = view_for(stderr);
    AUTO_TEXT Text bar = {0};
    if (frame.total > 0) {
        view_bar(&bar, frame.number, frame.total, BAR_COLUMNS);
        text_format(&bar, " %d/%d  ", frame.number, frame.total);
    }
    view.columns -= view.columns > 1;
    view_line(&view, STYLE_PLAIN, "%s%s", text_string(&bar), text);
    fprintf(stderr, CLEAR_LINE "%.*s", (int)view.text.length - 1, view.text.bytes);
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
    ControlRequest request = {.number = number,
                              .no_wait = invocation->no_wait,
                              .progress =
                                  isatty(STDERR_FILENO) && !string_equal(getenv("TERM"), "dumb")};
    AUTO_REPLY Reply reply =
        connection_ask(invocation, invocation->verb, target, request, show_progress);
    if (request.progress)
        fputs(CLEAR_LINE, stderr);
    if (invocation->json)
        print_json(&reply);
    else if (reply.status == STATUS_FINE)
        puts(text_string(&reply.message));
    return reply.status == STATUS_FINE ? STATUS_FINE : reply_complain(&reply);
}

int command_change(const Invocation *invocation)
{
    return change(invocation, invocation->operands.count ? invocation->operands.items[0] : NULL, 0);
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
