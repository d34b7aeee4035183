/*
 * Keepers outlive their spawner and fall to this process. If one of them is then killed, so does
 * its tree, which is cleared up here as the spawner would have done.
 */
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "drover/base/children.h"
#include "link.h"

static bool is_stray(void *context, pid_t child)
{
    const Spawner *spawner = context;
    const Tree *keeper;
    DL_SEARCH_SCALAR(spawner->trees, keeper, keeper_pid, child);
    return keeper ? keeper->hung_up : !spawner->link || spawner->link->pid != child;
}

static bool strays_may_remain(Spawner *spawner)
{
    /* A keeper that has yet to say who it is would be taken for one. */
    const Tree *tree;
    DL_FOREACH(spawner->trees, tree)
        if (tree->unswept && !tree->hung_up && !tree->keeper_pid)
            return true;
    while (waitpid(-1, NULL, WNOHANG | __WALL) > 0)
        ;
    return children_signal(SIGKILL, is_stray, spawner) != 0;
}

static void on_round(uv_timer_t *timer)
{
    Spawner *spawner = timer->data;
    if (spawner->adopts && strays_may_remain(spawner))
        return;
    uv_timer_stop(timer);
    Tree *tree;
    DL_FOREACH(spawner->trees, tree)
        if (tree->unswept && tree->hung_up && !tree->refused)
            spawner_refuse(tree, tree->end);
}

void sweep_begin(Spawner *spawner)
{
    uv_timer_start(&spawner->sweep, on_round, 0, CHILDREN_RETRY_PAUSE);
}

/* As PID 1, or with children from before its `exec`, it could not tell strays from others. */
static bool has_only_its_own(void)
{
    int is_subreaper = 0;
    prctl(PR_GET_CHILD_SUBREAPER, &is_subreaper);
    siginfo_t child;
    return getpid() != 1 && !is_subreaper &&
           waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0;
}

void sweep_open(Spawner *spawner)
{
    spawner->adopts = has_only_its_own() && prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
    uv_timer_init(spawner->loop, &spawner->sweep);
    spawner->sweep.data = spawner;
}
