#include "chore.h"

#include <pthread.h>
#include <signal.h>

#include "drover/base/memory.h"
#include "drover/process/handle.h"

typedef struct {
    uv_async_t worked;
    pthread_t thread;
    bool has_thread;
    ChoreStep *work, *done;
    void *context;
} Chore;

static void *perform(void *argument)
{
    Chore *chore = argument;
    chore->work(chore->context);
    uv_async_send(&chore->worked);
    return NULL;
}

static void on_worked(uv_async_t *worked)
{
    Chore *chore = worked->data;
    if (chore->has_thread)
        pthread_join(chore->thread, NULL);
    handle_close(worked);
    chore->done(chore->context);
}

void chore_start(uv_loop_t *loop, ChoreStep *work, ChoreStep *done, void *context)
{
    Chore *chore = NEW(Chore);
    *chore = (Chore){.work = work, .done = done, .context = context};
    uv_async_init(loop, &chore->worked, on_worked);
    chore->worked.data = chore;
    /* Signals are for the loop's thread, which decides when they are blocked. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    chore->has_thread = pthread_create(&chore->thread, NULL, perform, chore) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!chore->has_thread)
        perform(chore);
}
