#include <errno.h>
#include <string.h>

#include "commands.h"
#include "connection.h"
#include "view.h"

static void print_lines(Frame frame, const char *bytes)
{
    if (frame.kind != FRAME_DATA) {
        view_complain("note", bytes);
        return;
    }
    if (fwrite(bytes, 1, frame.length, stdout) != frame.length || fflush(stdout) != 0) {
        view_complain("cannot write to standard output", strerror(errno));
        exit(STATUS_FAILED);
    }
}

int command_logs(const Invocation *invocation)
{
    const char *target = invocation_target(invocation);
    ControlRequest request = {
        .number = invocation->lines, .follow = invocation->follow, .json = invocation->json};
    AUTO_REPLY Reply reply = connection_ask(invocation, VERB_LOGS, target, request, print_lines);
    return reply_complain(&reply);
}
