/* The link to each keeper. */
#include <errno.h>
#include <unistd.h>
#include <utlist.h>

#include "drover/base/file.h"
#include "link.h"
#include "order.h"

void tree_abandon(Tree *tree)
{
    spawner_dequeue(tree);
    DL_DELETE(tree->spawner->trees, tree);
    if (tree->socket < 0) {
        free(tree);
        return;
    }
    handle_close(&tree->poll);
    close(tree->socket);
}

static void report_end(Tree *tree, ProcessEnd end)
{
    if (tree->ended)
        return;
    tree->ended = true;
    tree->end = end;
    if (tree->hooks->ended)
        tree->hooks->ended(tree->context, end);
}

void tree_lose(Tree *tree)
{
    /* A worker does not outlive its keeper: it has a parent-death signal. */
    ProcessEnd lost = tree->started ? (ProcessEnd){.signal = SIGKILL}
                                    : (ProcessEnd){.failed_at = STAGE_FORK, .cause = EOWNERDEAD};
    report_end(tree, process_end_status(tree->end) ? tree->end : lost);
    tree->hooks->gone(tree->context, tree->end);
    tree_abandon(tree);
}

static void report_gone(Tree *tree)
{
    Spawner *spawner = tree->spawner;
    bool reusable = !tree->spent && !tree->unswept;
    spawner->spare = reusable ? tree : NULL;
    tree->hooks->gone(tree->context, tree->end);
    if (!reusable || spawner->spare)
        tree_abandon(tree);
    spawner->spare = NULL;
}

static void on_report(uv_poll_t *poll, int status, int events)
{
    (void)events;
    Tree *tree = poll->data;
    KeeperReport report;
    ssize_t length = recv(tree->socket, &report, sizeof report, 0);
    if (status == 0 && length < 0 && errno == EAGAIN)
        return;
    if (length != sizeof report) {
        /* The slot is not free until what the keeper left has been killed. */
        uv_poll_stop(poll);
        tree->hung_up = true;
        if (tree->unswept)
            sweep_begin(tree->spawner);
    } else if (report.kind == KEEPER_STARTED) {
        tree->keeper_pid = report.keeper_pid;
        tree->started = true;
        if (tree->hooks->started)
            tree->hooks->started(tree->context, report.pid, report.policy_refused);
    } else {
        report_end(tree, report.end);
        if (report.kind == KEEPER_GONE)
            report_gone(tree);
    }
}

static Tree *tree_new(Spawner *spawner)
{
    Tree *tree = NEW(Tree);
    *tree = (Tree){.spawner = spawner, .id = ++spawner->last_id, .socket = -1, .keeper_end = -1};
    DL_PREPEND(spawner->trees, tree);
    return tree;
}

Tree *spawner_forgo(Spawner *spawner, ProcessEnd end, const TreeHooks *hooks, void *context)
{
    Tree *tree = tree_new(spawner);
    tree->hooks = hooks;
    tree->context = context;
    spawner_refuse(tree, end);
    return tree;
}

/* Its socket is -1, with errno set, if there is none to be had. */
static Tree *tree_connect(Spawner *spawner)
{
    Tree *tree = tree_new(spawner);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0) {
        tree->socket = ends[0];
        tree->keeper_end = ends[1];
        uv_poll_init(spawner->loop, &tree->poll, tree->socket);
        tree->poll.data = tree;
        uv_poll_start(&tree->poll, UV_READABLE, on_report);
    }
    return tree;
}

Launch launch_for(const WorkerPlan *worker, StringList command)
{
    return (Launch){.command = command,
                    .inherited = worker->pool->inherited,
                    .env = worker->env,
                    .pool = worker->pool};
}

void launch_close_descriptors(const Launch *launch)
{
    for (int role = 0; role < LAUNCH_DESCRIPTOR_COUNT; role++)
        if (launch->descriptors[role] > 0 && role != LAUNCH_LISTENER)
            close(launch->descriptors[role]);
}

Tree *spawner_launch(Spawner *spawner, const Launch *launch, const TreeHooks *hooks, void *context)
{
    Tree *tree = spawner->spare ? spawner->spare : tree_connect(spawner);
    spawner->spare = NULL;
    tree->hooks = hooks;
    tree->context = context;
    tree->started = tree->ended = false;
    tree->end = (ProcessEnd){0};
    if (tree->socket < 0 || !order_send_launch(tree->socket, launch, spawner->files))
        spawner_refuse(tree, (ProcessEnd){.failed_at = STAGE_DESCRIPTORS, .cause = errno});
    else if (tree->keeper_end >= 0)
        spawner_enqueue(tree);
    launch_close_descriptors(launch);
    return tree;
}

/* If a keeper is too far behind to take a KILL, the end of its orders says the same. */
static void send_order(Tree *tree, Order order)
{
    if (send(tree->socket, &order, sizeof order, MSG_NOSIGNAL) < 0 && order.kind == ORDER_KILL)
        tree->spent = shutdown(tree->socket, SHUT_WR) == 0;
}

void tree_signal(Tree *tree, int signal)
{
    send_order(tree, (Order){ORDER_SIGNAL, signal});
}

void tree_stop(Tree *tree, int signal)
{
    send_order(tree, (Order){ORDER_STOP, signal});
}

void tree_kill(Tree *tree)
{
    send_order(tree, (Order){ORDER_KILL, SIGKILL});
}

int tree_keeper(const Tree *tree)
{
    return tree->started ? tree->keeper_pid : 0;
}
