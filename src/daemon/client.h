/* A control connection: server.c carries its bytes, and requests.c gives them meaning. */
#pragma once

#include "drover/control/protocol.h"
#include "state.h"

typedef struct Client {
    uv_pipe_t pipe;
    uv_shutdown_t shutdown;
    Daemon *daemon;
    ClientId id;
    Text input;
    bool asked;    /* its request has come */
    bool answered; /* and its last frame is on its way */
    bool progress;
    LogFollower *follower; /* or NULL */
    uint64_t missed;       /* bytes of logs that it was too slow for */
    struct Client *prev, *next;
} Client;

/* Takes over the text. Never blocks, and never frees the client. */
void client_send(Client *client, Frame frame, Text *bytes);
void client_finish(Client *client, int status, const char *message);

/* Carries out one line from the client. */
void request_serve(Client *client, const char *line, size_t length);
