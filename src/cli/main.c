#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "view.h"

typedef int CommandFunction(const Invocation *invocation);

static int command_help(const Invocation *invocation)
{
    invocation_print_help(stdout, invocation->verb);
    return STATUS_FINE;
}

static int command_version(const Invocation *invocation __attribute__((unused)))
{
    puts("drover " DROVER_VERSION);
    return STATUS_FINE;
}

static CommandFunction *const commands[VERB_COUNT] = {
    [VERB_RUN] = command_run,        [VERB_BATCH] = command_batch,
    [VERB_PLAN] = command_plan,      [VERB_MACHINE] = command_machine,
    [VERB_STATUS] = command_status,  [VERB_LOGS] = command_logs,
    [VERB_START] = command_change,   [VERB_STOP] = command_change,
    [VERB_RESTART] = command_change, [VERB_SCALE] = command_scale,
    [VERB_SIGNAL] = command_signal,  [VERB_RELOAD] = command_change,
    [VERB_HELP] = command_help,      [VERB_VERSION] = command_version,
    [VERB_TOP] = command_top,
};

/* Otherwise the first files that drover opens would take their place, and get its output. */
static bool open_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDWR) != descriptor)
            return false;
    return true;
}

int main(int argc, char **argv)
{
    if (!open_standard_descriptors())
        return STATUS_FAILED;
    Error error;
    const Invocation *invocation = invocation_parse(argc, argv, &error);
    if (!invocation)
        return view_error(&error);
    int status = commands[invocation->help ? VERB_HELP : invocation->verb](invocation);
    arena_release(invocation->arena);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    view_complain("cannot write to standard output", strerror(errno));
    return status == STATUS_FINE ? STATUS_FAILED : status;
}
