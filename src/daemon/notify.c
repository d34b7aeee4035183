/* The receiving side of sd_notify. A socket for each worker tells whose message it is. */
#include <inttypes.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "drover/base/file.h"
#include "notify_message.h"
#include "state.h"

enum { MESSAGE_SIZE = 4096 };

struct Notifier {
    uv_poll_t poll;
    Run *run;
    int socket;
};

/* An abstract socket has no permissions of its own. */
static bool may_speak(const Run *run, const struct ucred *sender)
{
    const Identity *identity = run->worker->plan->pool->identity;
    return sender->uid == 0 || sender->uid == geteuid() ||
           (identity && sender->uid == identity->uid) ||
           (sender->pid && sender->pid == run->worker->pid);
}

static void on_message(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    Notifier *notifier = poll->data;
    char bytes[MESSAGE_SIZE];
    /* With room for the credentials alone, the kernel closes any descriptors that were sent. */
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(struct ucred))];
    } control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, sizeof bytes},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t length = recvmsg(notifier->socket, &message, MSG_CMSG_CLOEXEC);
    struct ucred sender;
    memcpy(&sender, CMSG_DATA(&control.header), sizeof sender);
    if (length <= 0 || control.header.cmsg_type != SCM_CREDENTIALS ||
        !may_speak(notifier->run, &sender))
        return;
    if (notify_message_says(bytes, (size_t)length, "READY=1"))
        probe_succeed(notifier->run, PROBE_NOTIFY);
    if (notify_message_says(bytes, (size_t)length, "WATCHDOG=1"))
        probe_succeed(notifier->run, PROBE_WATCHDOG);
}

/* The kernel picks a free abstract name. -1 with errno set. */
static int open_socket(struct sockaddr_un *address)
{
    int opened = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (opened >= 0 &&
        (setsockopt(opened, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) < 0 ||
         bind(opened, (struct sockaddr *)address, sizeof address->sun_family) < 0 ||
         getsockname(opened, (struct sockaddr *)address, &(socklen_t){sizeof *address}) < 0))
        file_close(&opened);
    return opened;
}

bool notify_open(Run *run, Arena *arena, Environment *env)
{
    const WorkerPlan *plan = run->worker->plan;
    bool watchdog = plan->health.kind == PROBE_WATCHDOG;
    if (plan->ready.kind != PROBE_NOTIFY && !watchdog)
        return true;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int opened = open_socket(&address);
    if (opened < 0)
        return false;
    Notifier *notifier = run->notifier = NEW(Notifier);
    *notifier = (Notifier){.run = run, .socket = opened};
    uv_poll_init(&run->daemon->loop, &notifier->poll, opened);
    notifier->poll.data = notifier;
    uv_poll_start(&notifier->poll, UV_READABLE, on_message);
    LIST_PUSH(arena, env,
              (Variable){.name = "NOTIFY_SOCKET",
                         .value = arena_format(arena, "@%s", address.sun_path + 1)});
    if (watchdog)
        LIST_PUSH(arena, env,
                  (Variable){.name = "WATCHDOG_USEC",
                             .value = arena_format(arena, "%" PRId64,
                                                   plan->pool->config->health_timeout * 1000)});
    return true;
}

void notify_close(Run *run)
{
    if (!run->notifier)
        return;
    handle_close(&run->notifier->poll);
    close(run->notifier->socket);
    run->notifier = NULL;
}
