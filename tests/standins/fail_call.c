/*
 * fail-call N REPORT DROVER ARGUMENT...
 *
 * Runs drover and fails the Nth of the calls below that it, its spawner and its keepers make
 * between them, counted from the start of its event loop. Writes that call's name to the file
 * REPORT. Passes TERM and INT on, and exits as drover did, but only once every descendant has
 * ended.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALL(name, cause)        \
    {                            \
#name, SYS_##name, cause \
    }

static const struct Call {
    const char *name;
    int number, cause;
} calls[] = {
#ifdef SYS_vfork
    CALL(vfork, EAGAIN),         CALL(dup2, EMFILE),
#endif
    CALL(clone, EAGAIN),         CALL(clone3, EAGAIN),   CALL(pipe2, ENFILE),
    CALL(socket, ENFILE),        CALL(accept4, ENFILE),  CALL(socketpair, ENFILE),
    CALL(epoll_create1, ENFILE), CALL(eventfd2, ENFILE), CALL(signalfd4, ENFILE),
    CALL(memfd_create, ENFILE),  CALL(openat, ENFILE),   CALL(sendmsg, ENOBUFS),
    CALL(sendto, ENOBUFS),       CALL(write, ENOSPC),    CALL(mkdirat, ENOSPC),
    CALL(fdatasync, EIO),        CALL(bind, ENOSPC),
};

enum { CALL_COUNT = sizeof calls / sizeof *calls, NO_SECCOMP = 125 };

static int listener;
static pid_t drover;

/* Shares the parent's descriptors until it executes, and so leaves the listener with it. */
static int start_drover(void *command)
{
    struct sock_filter steps[CALL_COUNT + 3] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        [CALL_COUNT + 1] = BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET, SECCOMP_RET_USER_NOTIF)};
    for (int i = 0; i < CALL_COUNT; i++)
        steps[i + 1] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, calls[i].number, CALL_COUNT - i, 0);
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                            &(struct sock_fprog){CALL_COUNT + 3, steps});
    if (listener >= 0)
        execv(*(char **)command, command);
    return NO_SECCOMP;
}

static bool is_drover(int pid)
{
    char path[32], program[4096] = {0};
    snprintf(path, sizeof path, "/proc/%d/exe", pid);
    return readlink(path, program, sizeof program - 1) > 0 &&
           (!strcmp(basename(program), "drover") || !strcmp(basename(program), "drover-spawner"));
}

/* Not wake-ups, which cannot fail, nor stderr, where the cause is looked for. */
static bool writes_to_disk(int pid, int descriptor)
{
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, descriptor);
    struct stat file;
    return descriptor != STDERR_FILENO && stat(path, &file) == 0 && S_ISREG(file.st_mode);
}

/* hwloc opens a dozen files there for each CPU. */
static bool is_in_sysfs(int pid, unsigned long address)
{
    char start[5] = {0};
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the address is one of that process
    struct iovec there = {(void *)address, sizeof start - 1};
    process_vm_readv(pid, &(struct iovec){start, sizeof start - 1}, 1, &there, 1, 0);
    return strstr(start, "sys") != NULL;
}

static bool counts(const struct seccomp_notif *request)
{
    static int since_loop;
    int pid = (int)request->pid, number = request->data.nr;
    since_loop += since_loop || number == SYS_epoll_create1;
    /* The second is libuv's own pipe, without which it aborts; drover has just tried one. */
    if (since_loop == 0 || since_loop == 2 || !is_drover(pid))
        return false;
    if (number == SYS_write)
        return writes_to_disk(pid, (int)request->data.args[0]);
    return number != SYS_openat || !is_in_sysfs(pid, request->data.args[1]);
}

static void *answer_calls(void *argument)
{
    char **words = argument;
    for (long left = strtol(words[1], NULL, 10);;) {
        struct seccomp_notif request = {0};
        if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) < 0)
            continue;
        struct seccomp_notif_resp answer = {request.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
        const struct Call *call = calls;
        while (call->number != request.data.nr)
            call++;
        if (left > 0 && counts(&request) && --left == 0) {
            answer = (struct seccomp_notif_resp){request.id, .error = -call->cause};
            dprintf(creat(words[2], 0644), "%s\n", call->name);
        }
        ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
    }
    return NULL;
}

static void pass_on(int signal)
{
    kill(drover, signal);
}

int main(int count, char **words)
{
    static _Alignas(16) char stack[64 << 10];
    if (count < 4)
        return 2;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    drover = clone(start_drover, stack + sizeof stack,
                   CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, words + 3);
    signal(SIGTERM, pass_on);
    signal(SIGINT, pass_on);
    pthread_t thread;
    pthread_create(&thread, NULL, answer_calls, words);
    int status = 0, other;
    for (pid_t ended; (ended = wait(&other)) > 0;)
        if (ended == drover)
            status = other;
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
