/* The control socket's connections. A client that is slow, silent or garbled costs only its own. */
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client.h"
#include "drover/control/address.h"

struct Server {
    uv_pipe_t pipe;
    Daemon *daemon;
    Text path;
    struct stat file; /* so that a successor's socket at the same path is left alone */
    bool listening;
    Client *clients; /* the oldest first */
    int count;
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

/* The oldest that does not ask or does not take its answer; else the oldest of all. */
static Client *most_expendable(const Server *server)
{
    Client *client;
    DL_FOREACH(server->clients, client)
        if (!client->asked || client->answered)
            return client;
    return server->clients;
}

static void on_connection(uv_stream_t *listener, int status)
{
    Server *server = listener->data;
    if (status < 0)
        return;
    if (server->count == LIMIT_CLIENTS)
        client_close(most_expendable(server));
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
    *server = (Server){.daemon = daemon, .listening = socket >= 0};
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
