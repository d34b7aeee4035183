#include "connection.h"

#include <string.h>
#include <sys/socket.h>

#include "drover/control/address.h"
#include "view.h"

void reply_free(Reply *reply)
{
    text_free(&reply->message);
    text_free(&reply->data);
}

int reply_complain(const Reply *reply)
{
    if (reply->message.length > 0)
        view_complain(NULL, reply->message.bytes);
    return reply->status;
}

/* False if the daemon went away before the last frame. */
static bool read_frames(FILE *connection, Reply *reply, FrameHandler *handler)
{
    char header[FRAME_HEADER_SIZE];
    for (Frame frame;
         fgets(header, sizeof header, connection) && control_read_header(header, &frame);) {
        Text *text = frame.kind == FRAME_EXIT ? &reply->message : &reply->data;
        size_t start = text->length;
        if (fread(text_reserve(text, frame.length), 1, frame.length, connection) != frame.length)
            return false;
        text_truncate(text, start + frame.length);
        reply->status = frame.number;
        if (frame.kind == FRAME_EXIT)
            return true;
        if (handler)
            handler(frame, text->bytes + start);
        if (handler || frame.kind != FRAME_DATA)
            text_truncate(text, start);
    }
    return false;
}

static bool exchange(int socket, const ControlRequest *request, Reply *reply, FrameHandler *handler,
                     Error *error)
{
    struct ucred daemon = {0};
    getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &daemon, &(socklen_t){sizeof daemon});
    reply->daemon_pid = daemon.pid;
    AUTO_TEXT Text line = {0};
    control_write_request(&line, request);
    /* If this fails, the daemon may still have said why. */
    send(socket, line.bytes, line.length, MSG_NOSIGNAL);
    FILE *connection = fdopen(socket, "r");
    if (!connection)
        memory_exhausted();
    bool answered = read_frames(connection, reply, handler);
    fclose(connection);
    return answered ||
           error_set(error, STATUS_NO_DAEMON, "drover went away before it had answered");
}

Reply connection_ask(const Invocation *invocation, Verb verb, const char *target,
                     ControlRequest request, FrameHandler *handler)
{
    snprintf(request.command, sizeof request.command, "%s", invocation_verb_name(verb));
    request.index = -1;
    Reply reply = {0};
    Error error;
    bool valid = !target || control_parse_target(target, &request, &error);
    int socket = valid ? control_connect(invocation->socket_path, invocation->name, &error) : -1;
    if (socket < 0 || !exchange(socket, &request, &reply, handler, &error)) {
        reply_free(&reply);
        reply.status = error.status;
        text_add(&reply.message, error.message);
    }
    return reply;
}
