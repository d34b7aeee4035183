/* drover-gpu-probe: asks the NVIDIA driver, which may hang or crash, so that drover need not. */
#include <fcntl.h>
#include <unistd.h>

#include "answer.h"
#include "building.h"
#include "drover/base/file.h"
#include "survey.h"

int main(void)
{
    /* Whatever the driver prints goes to stderr, away from the answer. */
    int out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    dup2(STDERR_FILENO, STDOUT_FILENO);

    Machine *machine = machine_new();
    survey_gpus(machine);
    Text answer = {0};
    answer_write(machine, &answer);
    /* Without the driver's exit handlers, which are slow and can hang. */
    _exit(file_write_all(out, answer.bytes, answer.length) ? STATUS_FINE : STATUS_FAILED);
}
