/* A client's exchange with the daemon. */
#pragma once

#include "drover/config/invocation.h"
#include "drover/control/protocol.h"

#define AUTO_REPLY __attribute__((cleanup(reply_free)))

typedef struct {
    int status;
    Text message;   /* the daemon's, or why it could not be asked; may be empty */
    Text data;      /* what no handler took */
    int daemon_pid; /* in this pid namespace; 0 if it has none here */
} Reply;

void reply_free(Reply *reply);
/* Shows the message, if any, on stderr, and returns the status. */
int reply_complain(const Reply *reply);

/* Sees each frame but the last, as it comes. */
typedef void FrameHandler(Frame frame, const char *bytes);

/*
 * Sends the request for that verb and target (or NULL), and waits for the end of its answer.
 * Without a handler, the data is collected in the reply.
 */
Reply connection_ask(const Invocation *invocation, Verb verb, const char *target,
                     ControlRequest request, FrameHandler *handler);
