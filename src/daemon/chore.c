#include "chore.h"

#include "drover/base/memory.h"
#include "drover/base/thread.h"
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
    chore->has_thread = thread_start(&chore->thread, perform, chore);
    if (!chore->has_thread)
        perform(chore);
}
