/* The link to the spawner process, which is started on demand and replaced if it dies. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <string.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "drover/base/file.h"
#include "drover/base/message.h"
#include "link.h"

/* A few dozen requests: enough to keep the spawner busy, with few descriptors in flight. */
enum { REQUEST_BUFFER = 16 << 10, EXIT_PATIENCE = 1000, ROOMY_TABLE = 4096 };

static void on_link(uv_poll_t *poll, int status, int events);

/* Returns 0 or an errno. */
static int spawn_program(const Spawner *spawner, int socket, pid_t *pid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", spawner->program);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    /* Keepers inherit this command line, which `pkill -f drover` must not match. */
    int cause =
        posix_spawn(pid, path, &actions, &attributes, (char *[]){"keeper", NULL}, (char *[]){NULL});
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

/* False with errno set. */
static bool link_open(Spawner *spawner)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    pid_t pid;
    int cause = spawn_program(spawner, ends[1], &pid);
    close(ends[1]);
    if (cause) {
        close(ends[0]);
        errno = cause;
        return false;
    }
    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){REQUEST_BUFFER}, sizeof(int));
    SpawnerLink *link = spawner->link = NEW(SpawnerLink);
    *link = (SpawnerLink){.spawner = spawner, .socket = ends[0], .pid = pid};
    uv_poll_init(spawner->loop, &link->poll, link->socket);
    link->poll.data = link;
    uv_poll_start(&link->poll, UV_READABLE, on_link);
    return true;
}

static void link_close(Spawner *spawner)
{
    handle_close(&spawner->link->poll);
    close(spawner->link->socket);
    spawner->link = NULL;
}

/* False if the spawner cannot take it now. */
static bool send_request(Spawner *spawner, Tree *tree)
{
    if (!spawner->link && !link_open(spawner)) {
        spawner_refuse(tree, (ProcessEnd){.failed_at = STAGE_FORK, .cause = errno});
        return true;
    }
    struct iovec request = {&tree->id, sizeof tree->id};
    if (message_send(spawner->link->socket, &request, 1, &(Descriptors){{tree->keeper_end}, 1}) >=
        0)
        spawner_dequeue(tree);
    else if (errno == EAGAIN || errno == EPIPE || errno == ECONNRESET)
        return false;
    else
        spawner_refuse(tree, (ProcessEnd){.failed_at = STAGE_DESCRIPTORS, .cause = errno});
    return true;
}

static void send_requests(Spawner *spawner)
{
    while (spawner->unsent && send_request(spawner, spawner->unsent))
        ;
    if (spawner->unsent)
        uv_poll_start(&spawner->link->poll, UV_READABLE | UV_WRITABLE, on_link);
}

void spawner_enqueue(Tree *tree)
{
    Spawner *spawner = tree->spawner;
    CDL_APPEND2(spawner->unsent, tree, queue_prev, queue_next);
    if (spawner->unsent == tree)
        send_requests(spawner);
}

void spawner_dequeue(Tree *tree)
{
    Tree **queue = tree->refused ? &tree->spawner->refused : &tree->spawner->unsent;
    if (tree->queue_prev)
        CDL_DELETE2(*queue, tree, queue_prev, queue_next);
    tree->queue_prev = NULL;
    file_close(&tree->keeper_end);
}

static void on_refusals(uv_idle_t *idle)
{
    Spawner *spawner = idle->data;
    /* One a turn: its hook may launch again and be refused again. */
    if (spawner->refused)
        tree_lose(spawner->refused);
    else
        uv_idle_stop(idle);
}

void spawner_refuse(Tree *tree, ProcessEnd end)
{
    Spawner *spawner = tree->spawner;
    spawner_dequeue(tree);
    tree->refused = true;
    tree->end = end;
    CDL_APPEND2(spawner->refused, tree, queue_prev, queue_next);
    uv_idle_start(&spawner->refusals, on_refusals);
}

static void take_report(Spawner *spawner, SpawnerReport report)
{
    Tree *tree;
    DL_SEARCH_SCALAR(spawner->trees, tree, id, report.id);
    if (!tree)
        return;
    if (report.fork_error)
        tree->end = (ProcessEnd){.failed_at = STAGE_FORK, .cause = (int)report.fork_error};
    tree_lose(tree);
}

/* Keepers outlive their spawner, but no report will come about those that die from now on. */
static void survive_spawner(Spawner *spawner)
{
    link_close(spawner);
    Tree *tree;
    DL_FOREACH(spawner->trees, tree) {
        tree->unswept = tree->keeper_end < 0;
        if (tree->hung_up)
            sweep_begin(spawner);
    }
}

static void on_link(uv_poll_t *poll, int status, int events)
{
    SpawnerLink *link = poll->data;
    Spawner *spawner = link->spawner;
    SpawnerReport report;
    ssize_t length = recv(link->socket, &report, sizeof report, 0);
    if (length == sizeof report) {
        take_report(spawner, report);
        return;
    }
    if (status < 0 || length == 0 || errno != EAGAIN)
        survive_spawner(spawner);
    else if (events & UV_WRITABLE)
        uv_poll_start(poll, UV_READABLE, on_link);
    send_requests(spawner);
    if (!spawner->unsent && spawner->has_room)
        spawner->has_room(spawner->has_room_context);
}

void spawner_warm_up(Spawner *spawner)
{
    /* If this fails, the first launch tries again and reports it. */
    if (!spawner->link)
        link_open(spawner);
}

bool spawner_is_busy(const Spawner *spawner)
{
    return spawner->unsent && !spawner->spare;
}

void spawner_on_room(Spawner *spawner, void (*has_room)(void *context), void *context)
{
    spawner->has_room = has_room;
    spawner->has_room_context = context;
}

/* Once there are threads, each doubling of the table stalls the loop for milliseconds (RCU). */
static void widen_descriptor_table(const Spawner *spawner)
{
    int last = (int)MIN(spawner->files.rlim_max, ROOMY_TABLE) - 1;
    AUTO_CLOSE int highest = fcntl(spawner->program, F_DUPFD_CLOEXEC, last);
    (void)highest;
}

Spawner *spawner_open(uv_loop_t *loop, Error *error)
{
    AUTO_TEXT Text path = {0};
    if (!spawner_find_program(SPAWNER_PROGRAM, &path, error))
        return NULL;
    int program = open(path.bytes, O_PATH | O_CLOEXEC);
    if (program < 0) {
        error_set(error, STATUS_FAILED, "cannot open %s: %s", path.bytes, strerror(errno));
        return NULL;
    }
    Spawner *spawner = NEW(Spawner);
    *spawner = (Spawner){.loop = loop, .program = program};
    uv_idle_init(loop, &spawner->refusals);
    spawner->refusals.data = spawner;
    sweep_open(spawner);
    getrlimit(RLIMIT_NOFILE, &spawner->files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){spawner->files.rlim_max, spawner->files.rlim_max});
    widen_descriptor_table(spawner);
    return spawner;
}

/* The spawner ends with its last keeper, which a tree that cannot be killed may delay. */
static void await_exit(const SpawnerLink *link)
{
    shutdown(link->socket, SHUT_WR);
    /* A frozen one would stay for ever. */
    if (waitpid(link->pid, NULL, WNOHANG) == 0)
        kill(link->pid, SIGCONT);
    struct pollfd hang_up = {.fd = link->socket};
    if (TEMP_FAILURE_RETRY(poll(&hang_up, 1, EXIT_PATIENCE)) == 1)
        TEMP_FAILURE_RETRY(waitpid(link->pid, NULL, 0));
}

static void on_sweep_closed(uv_handle_t *sweep)
{
    handle_close(&((Spawner *)sweep->data)->refusals);
}

void spawner_close(Spawner *spawner)
{
    if (spawner->link) {
        await_exit(spawner->link);
        link_close(spawner);
    }
    close(spawner->program);
    uv_idle_stop(&spawner->refusals);
    uv_close((uv_handle_t *)&spawner->sweep, on_sweep_closed);
}
