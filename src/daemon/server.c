/* The control socket's connections. A client that is slow, silent or garbled costs only its own. */
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client.h"
#include "drover/control/address.h"

enum { DESCRIPTORS_FOR_A_CLIENT = 16 };

struct Server {
    uv_pipe_t pipe;
    Daemon *daemon;
    Text path;
    struct stat file; /* so that a successor's socket at the same path is left alone */
    bool listening;
    Client *clients; /* the oldest first */
    int count, capacity;
    ClientId last_id;
};

typedef struct {
    uv_write_t request;
    Text header, bytes;
} Output;

static void client_close(Client *client)
{
    Server *server = client->daemon->server;
    if (client->follower)
        logs_unfollow(client->follower);
    text_free(&client->input);
    DL_DELETE(server->clients, client);
    server->count--;
    handle_close(&client->pipe);
}

static void on_written(uv_write_t *request, int status)
{
    (void)status; /* a client that has gone is noticed by reading */
    Output *output = request->data;
    text_free(&output->header);
    text_free(&output->bytes);
    free(output);
}

void client_send(Client *client, Frame frame, Text *bytes)
{
    Output *output = NEW(Output);
    output->request.data = output;
    output->bytes = *bytes;
    *bytes = (Text){0};
    frame.length = output->bytes.length;
    control_write_header(&output->header, frame);
    uv_buf_t parts[] = {{output->header.bytes, output->header.length},
                        {output->bytes.bytes, frame.length}};
    int status = uv_write(&output->request, (uv_stream_t *)&client->pipe, parts,
                          frame.length ? 2 : 1, on_written);
    if (status < 0)
        on_written(&output->request, status);
}

static void send_message(Client *client, Frame frame, const char *message)
{
    Text text = {0};
    text_add(&text, message);
    client_send(client, frame, &text);
}

static void on_shut_down(uv_shutdown_t *request, int status)
{
    (void)status;
    if (!uv_is_closing((uv_handle_t *)request->handle))
        client_close(request->handle->data);
}

void client_finish(Client *client, int status, const char *message)
{
    client->asked = client->answered = true;
    send_message(client, (Frame){.kind = FRAME_EXIT, .number = status}, message);
    uv_shutdown(&client->shutdown, (uv_stream_t *)&client->pipe, on_shut_down);
}

void server_reply(Server *server, const Action *action)
{
    Client *client;
    DL_SEARCH_SCALAR(server->clients, client, id, action->client);
    if (client && action->kind == ACTION_ANSWER)
        client_finish(client, action->number, action->text);
    else if (client && client->progress)
        send_message(
            client,
            (Frame){.kind = FRAME_PROGRESS, .number = action->number, .total = action->total},
            action->text);
}

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer)
{
    (void)suggested;
    Client *client = handle->data;
    *buffer = uv_buf_init(text_reserve(&client->input, CONTROL_REQUEST_SIZE), CONTROL_REQUEST_SIZE);
}

static void on_read(uv_stream_t *stream, ssize_t length, const uv_buf_t *buffer)
{
    (void)buffer;
    Client *client = stream->data;
    /* Nothing follows a request, so whatever does ends the connection as a hang-up would. */
    if (length < 0 || (length > 0 && client->asked)) {
        client_close(client);
        return;
    }
    Text *input = &client->input;
    text_truncate(input, input->length + (size_t)length);
    const char *end = length > 0 ? memchr(input->bytes, '\n', input->length) : NULL;
    client->asked |= end != NULL;
    if (end)
        request_serve(client, input->bytes, (size_t)(end - input->bytes));
    else if (!client->asked && input->length > CONTROL_REQUEST_SIZE)
        client_finish(client, STATUS_USAGE, "the request is too long");
}

static bool is_allowed(const Client *client)
{
    uv_os_fd_t socket = -1;
    struct ucred peer;
    uv_fileno((const uv_handle_t *)&client->pipe, &socket);
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           (peer.uid == 0 || peer.uid == geteuid());
}

/* One that does not ask or does not take its answer; one that follows logs; one that waits. */
static int importance(const Client *client)
{
    if (!client->asked || client->answered)
        return 0;
    return client->follower ? 1 : 2;
}

/* Dismisses the oldest of the least important, so that a new command always gets through. */
static void make_room(const Server *server)
{
    Client *least = server->clients, *client;
    DL_FOREACH(server->clients, client)
        if (importance(client) < importance(least))
            least = client;
    send_message(least, (Frame){.kind = FRAME_EXIT, .number = STATUS_FAILED},
                 "too many clients are connected, so this one was dismissed");
    client_close(least);
}

/* Clients must not take the descriptors that a worker's restart needs. */
static int client_capacity(void)
{
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t share = files.rlim_cur / DESCRIPTORS_FOR_A_CLIENT + 1;
    return share < LIMIT_CLIENTS ? (int)share : LIMIT_CLIENTS;
}

static void on_connection(uv_stream_t *listener, int status)
{
    Server *server = listener->data;
    if (status < 0)
        return;
    if (server->count == server->capacity)
        make_room(server);
    Client *client = NEW(Client);
    *client = (Client){.daemon = server->daemon, .id = ++server->last_id};
    uv_pipe_init(listener->loop, &client->pipe, false);
    client->pipe.data = client;
    DL_APPEND(server->clients, client);
    server->count++;
    uv_stream_t *stream = (uv_stream_t *)&client->pipe;
    if (uv_accept(listener, stream) < 0 || uv_read_start(stream, lend_buffer, on_read) < 0)
        client_close(client);
    else if (!is_allowed(client))
        client_finish(client, STATUS_NO_DAEMON,
                      "only drover's own user and root may use its socket");
}

Server *server_open(Daemon *daemon, Error *error)
{
    AUTO_TEXT Text path = {0};
    int socket;
    if (!control_listen(daemon->invocation->socket_path, daemon->name, &socket, &path, error))
        return NULL;
    Server *server = NEW(Server);
    *server = (Server){.daemon = daemon, .listening = socket >= 0, .capacity = client_capacity()};
    uv_pipe_init(&daemon->loop, &server->pipe, false);
    server->pipe.data = server;
    if (server->listening) {
        uv_pipe_open(&server->pipe, socket);
        text_add(&server->path, path.bytes);
        lstat(path.bytes, &server->file);
    }
    return server;
}

void server_start(Server *server)
{
    if (server->listening)
        uv_listen((uv_stream_t *)&server->pipe, SOMAXCONN, on_connection);
    else
        logs_note(server->daemon->logs, NULL, -1,
                  "there is no writable runtime folder, and so no control socket; --socket gives "
                  "it a place");
}

void server_close(Server *server)
{
    while (server->clients) {
        if (server->clients->follower)
            send_message(server->clients, (Frame){.kind = FRAME_EXIT}, "");
        client_close(server->clients);
    }
    struct stat file;
    if (server->listening && lstat(server->path.bytes, &file) == 0 &&
        file.st_ino == server->file.st_ino && file.st_dev == server->file.st_dev)
        unlink(server->path.bytes);
    text_free(&server->path);
    handle_close(&server->pipe);
}
