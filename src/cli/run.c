#include "commands.h"
#include "drover/daemon/daemon.h"
#include "instance_name.h"
#include "view.h"

int command_run(const Invocation *invocation)
{
    Error error;
    int status = daemon_run(invocation, instance_name_to_run(invocation), NULL, &error);
    return error.message[0] ? view_error(&error) : status;
}
