/* What the core asks its caller to do. */
#include "core.h"

void act(Supervisor *supervisor, Action action)
{
    LIST_PUSH(NULL, &supervisor->actions, action);
}

void act_on(Worker *worker, ActionKind kind, int number)
{
    act(worker_supervisor(worker), (Action){.kind = kind, .worker = worker, .number = number});
}

Arena *action_arena(Supervisor *supervisor)
{
    if (!supervisor->texts)
        supervisor->texts = arena_new();
    return supervisor->texts;
}

const char *action_text(Supervisor *supervisor, const char *text)
{
    return arena_copy_string(action_arena(supervisor), text);
}

void note(Supervisor *supervisor, const Pool *pool, int index, const char *format, ...)
{
    AUTO_TEXT Text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&text, format, arguments);
    va_end(arguments);
    act(supervisor, (Action){.kind = ACTION_NOTE,
                             .pool = pool ? action_text(supervisor, pool->name) : NULL,
                             .index = index,
                             .text = action_text(supervisor, text_string(&text))});
}

void answer(Supervisor *supervisor, ClientId client, int status, const char *text)
{
    if (client)
        act(supervisor, (Action){.kind = ACTION_ANSWER,
                                 .client = client,
                                 .number = status,
                                 .text = action_text(supervisor, text)});
}
