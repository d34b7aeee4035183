#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "view.h"

typedef struct {
    int (*function)(const Invocation *invocation);
    bool supervises; /* it has workers to look after, so it outlives a reader that goes away */
} CommandEntry;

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

static const CommandEntry commands[VERB_COUNT] = {
    [VERB_RUN] = {.supervises = true},
    [VERB_PLAN] = {.function = command_plan},
    [VERB_MACHINE] = {.function = command_machine},
    [VERB_BATCH] = {.supervises = true},
    [VERB_HELP] = {.function = command_help},
    [VERB_VERSION] = {.function = command_version},
};

/* Otherwise the first files that drover opens would take their place, and get its output. */
static bool open_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", O_RDWR) != descriptor)
            return false;
    return true;
}

static int dispatch(const Invocation *invocation)
{
    if (invocation->help)
        return command_help(invocation);
    const CommandEntry *command = &commands[invocation->verb];
    if (!command->function) {
        view_complain(invocation_verb_name(invocation->verb), "this build lacks the command");
        return STATUS_USAGE;
    }
    if (command->supervises)
        signal(SIGPIPE, SIG_IGN);
    return command->function(invocation);
}

int main(int argc, char **argv)
{
    if (!open_standard_descriptors())
        return STATUS_FAILED;
    Error error;
    const Invocation *invocation = invocation_parse(argc, argv, &error);
    if (!invocation)
        return view_error(&error);
    int status = dispatch(invocation);
    arena_release(invocation->arena);
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    view_complain("cannot write to standard output", strerror(errno));
    return status == STATUS_FINE ? STATUS_FAILED : status;
}
