#include <unistd.h>

#include "commands.h"
#include "drover/daemon/daemon.h"
#include "instance_name.h"
#include "view.h"

int command_run(const Invocation *invocation)
{
    const char *name = instance_name(invocation);
    Error error;
    int status = daemon_run(
        invocation, name ? name : arena_format(invocation->arena, "run-%d", getpid()), &error);
    return error.message[0] ? view_error(&error) : status;
}
