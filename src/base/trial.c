#include "drover/base/trial.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "drover/base/file.h"

static void confine(Millis cpu_time)
{
    /* The handlers that the child inherits would tell the parent's loop of its signals. */
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGPROF);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    signal(SIGPROF, SIG_DFL);
    close(STDERR_FILENO);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    struct itimerval timer = {.it_value = {cpu_time / 1000, cpu_time % 1000 * 1000}};
    setitimer(ITIMER_PROF, &timer, NULL);
}

/* The child writes a byte if it lives, since its status is lost where SIGCHLD is ignored. */
TrialResult trial_run(void (*attempt)(const char *input), const char *input, Millis cpu_time)
{
    int ends[2] = {-1, -1};
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0) {
        confine(cpu_time);
        attempt(input);
        _exit(!file_write_all(ends[1], "", 1));
    }
    AUTO_CLOSE int verdict = ends[0];
    file_close(&ends[1]);
    if (child < 0)
        return TRIAL_NOT_STARTED;
    char byte;
    bool survived = TEMP_FAILURE_RETRY(read(verdict, &byte, 1)) == 1;
    TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return survived ? TRIAL_PASSED : TRIAL_FAILED;
}
