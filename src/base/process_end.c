#include "drover/base/process_end.h"

#include <errno.h>
#include <string.h>

#include "drover/base/quantity.h"

static const char *const stage_failures[] = {
    [STAGE_FORK] = "could not be forked",
    [STAGE_DESCRIPTORS] = "could not be given its descriptors",
    [STAGE_CGROUP] = "could not join its cgroup",
    [STAGE_AFFINITY] = "could not be pinned to its CPUs",
    [STAGE_NICE] = "could not be given its nice value",
    [STAGE_RLIMITS] = "could not be given its rlimits",
    [STAGE_USER] = "could not change to its user",
    [STAGE_DIRECTORY] = "could not enter its directory",
    [STAGE_EXEC] = "could not be executed",
};

int process_end_status(ProcessEnd end)
{
    if (end.failed_at == STAGE_EXEC)
        return end.cause == ENOENT || end.cause == ENOTDIR ? STATUS_NOT_FOUND
                                                           : STATUS_NOT_EXECUTABLE;
    if (end.failed_at != STAGE_NONE)
        return STATUS_FAILED;
    return end.signal ? STATUS_SIGNAL_BASE + end.signal : end.code;
}

void process_end_describe(ProcessEnd end, Text *out)
{
    if (end.cause == EOWNERDEAD)
        text_add(out, "could not be started: drover's spawner or keeper process died");
    else if (end.failed_at != STAGE_NONE)
        text_format(out, "%s: %s", stage_failures[end.failed_at], strerror(end.cause));
    else if (end.signal)
        text_format(out, "was ended by signal %s (%s)", quantity_signal(end.signal).text,
                    strsignal(end.signal));
    else
        text_format(out, "exited with code %d", end.code);
    if (end.cause == EMFILE)
        text_add(out, "; drover needs 3 descriptors a worker, so raise `ulimit -Hn`");
}
