/* What each request to the control socket does. */
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "client.h"
#include "drover/control/status.h"

/* How far a `logs -f` client may fall behind before it misses lines. */
enum { FOLLOWER_BACKLOG = 4 << 20 };

typedef struct Service Service;

struct Service {
    const char *command;
    /* False with an error for the client. */
    bool (*serve)(Client *client, const ControlRequest *request, const Service *service,
                  Error *error);
    TaskKind task;
    int least, most; /* of the request's number */
    bool needs_target;
};

/* The target's pool, or NULL for all. */
static bool find_target(const Daemon *daemon, const ControlRequest *request, const Pool **pool,
                        Error *error)
{
    *pool = request->pool[0]
                ? supervisor_find(daemon->supervisor, request->pool, request->index, error)
                : NULL;
    return *pool || !request->pool[0];
}

static bool serve_status(Client *client, const ControlRequest *request, const Service *service,
                         Error *error)
{
    (void)service;
    Daemon *daemon = client->daemon;
    StatusQuery query = {.name = daemon->name,
                         .pid = getpid(),
                         .now = daemon_now(daemon),
                         .started_at = daemon->started_at,
                         .dropped_log_bytes = logs_dropped_bytes(daemon->logs),
                         .index = request->index,
                         .detail = request->detail};
    if (!find_target(daemon, request, &query.pool, error))
        return false;
    Text report = {0};
    bool healthy = status_report(&report, daemon->supervisor, &query);
    client_send(client, (Frame){.kind = FRAME_DATA}, &report);
    client_finish(client, healthy ? STATUS_FINE : STATUS_FAILED, "");
    return true;
}

static void deliver_lines(void *context, const char *bytes, size_t length)
{
    Client *client = context;
    if (uv_stream_get_write_queue_size((uv_stream_t *)&client->pipe) > FOLLOWER_BACKLOG) {
        client->missed += length;
        return;
    }
    Text text = {0};
    if (client->missed) {
        text_format(&text, "%" PRIu64 " bytes of logs were skipped, as they were not read in time",
                    client->missed);
        client_send(client, (Frame){.kind = FRAME_PROGRESS}, &text);
        client->missed = 0;
    }
    text_append(&text, bytes, length);
    client_send(client, (Frame){.kind = FRAME_DATA}, &text);
}

static bool serve_logs(Client *client, const ControlRequest *request, const Service *service,
                       Error *error)
{
    (void)service;
    const Pool *pool;
    if (!find_target(client->daemon, request, &pool, error))
        return false;
    LogFilter filter = {
        .pool = pool ? pool->name : NULL, .index = request->index, .json = request->json};
    Text lines = {0};
    logs_recent(client->daemon->logs, filter, request->number, &lines);
    client_send(client, (Frame){.kind = FRAME_DATA}, &lines);
    if (request->follow)
        client->follower = logs_follow(client->daemon->logs, filter, deliver_lines, client);
    else
        client_finish(client, STATUS_FINE, "");
    return true;
}

static bool serve_task(Client *client, const ControlRequest *request, const Service *service,
                       Error *error)
{
    if (service->task == TASK_SCALE && request->index >= 0)
        return error_set(error, STATUS_USAGE, "scale takes a whole pool; leave out the index");
    Task task = {.kind = service->task,
                 .client = client->id,
                 .index = request->index,
                 .number = request->number,
                 .no_wait = request->no_wait};
    memcpy(task.pool, request->pool, sizeof task.pool);
    client->progress = request->progress;
    daemon_handle(client->daemon, (Event){.kind = EVENT_TASK, .task = &task});
    return true;
}

static const Service services[] = {
    {.command = "status", .serve = serve_status},
    {.command = "logs", .serve = serve_logs, .most = INT32_MAX},
    {"start", serve_task, TASK_START, .needs_target = true},
    {"stop", serve_task, TASK_STOP, .needs_target = true},
    {"restart", serve_task, TASK_RESTART, .needs_target = true},
    {"scale", serve_task, TASK_SCALE, CONFIG_AUTO, LIMIT_WORKERS, true},
    {"signal", serve_task, TASK_SIGNAL, 1, NSIG - 1, true},
    {"reload", serve_task, TASK_RELOAD, .needs_target = false},
};

static bool serve(Client *client, ControlRequest *request, Error *error)
{
    for (const Service *service = services; service < services + COUNT_OF(services); service++) {
        if (strcmp(service->command, request->command) != 0)
            continue;
        if (request->number < service->least || request->number > service->most ||
            (service->needs_target && !request->pool[0]))
            return error_set(error, STATUS_USAGE, "the request lacks what %s needs",
                             service->command);
        if (service->task == TASK_RELOAD)
            request->pool[0] = '\0';
        if (!request->pool[0])
            request->index = -1;
        return service->serve(client, request, service, error);
    }
    return error_set(error, STATUS_USAGE, "this drover does not know the command \"%s\"",
                     request->command);
}

void request_serve(Client *client, const char *line, size_t length)
{
    ControlRequest request;
    Error error;
    if (!control_read_request(line, length, &request, &error) || !serve(client, &request, &error))
        client_finish(client, error.status, error.message);
}
