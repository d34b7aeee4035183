#include "drover/process/errand.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "drover/base/file.h"
#include "drover/base/limits.h"

enum { READ_SIZE = 64 << 10, ERRORS_KEPT = 4 << 10 };

typedef struct {
    uv_poll_t poll;
    Errand *errand;
    int descriptor;
    Text *text;
} Capture;

struct Errand {
    uv_timer_t timer;
    Tree *tree;
    Capture *captures[2];
    ErrandResult result;
    ErrandDone *done;
    void *context;
};

static void release(Errand *errand)
{
    for (size_t i = 0; i < COUNT_OF(errand->captures); i++) {
        if (errand->captures[i]) {
            handle_close(&errand->captures[i]->poll);
            close(errand->captures[i]->descriptor);
        }
    }
    text_free(&errand->result.output);
    text_free(&errand->result.errors);
    handle_close(&errand->timer);
}

void errand_cancel(Errand *errand)
{
    if (errand->tree)
        tree_abandon(errand->tree);
    release(errand);
}

static void finish(Errand *errand)
{
    errand->done(errand->context, &errand->result);
    errand_cancel(errand);
}

/* False when there is nothing more to read for now. */
static bool read_some(Capture *capture)
{
    ErrandResult *result = &capture->errand->result;
    Text *text = capture->text;
    ssize_t length = read(capture->descriptor, text_reserve(text, READ_SIZE), READ_SIZE);
    if (length == 0)
        uv_poll_stop(&capture->poll);
    if (length <= 0)
        return false;
    text_truncate(text, text->length + (size_t)length);
    if (text == &result->errors && text->length > ERRORS_KEPT) {
        memmove(text->bytes, text->bytes + text->length - ERRORS_KEPT, ERRORS_KEPT);
        text_truncate(text, ERRORS_KEPT);
    }
    result->overflowed = result->output.length > LIMIT_FILE_SIZE;
    return !result->overflowed;
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    Capture *capture = poll->data;
    read_some(capture);
    if (capture->errand->result.overflowed)
        finish(capture->errand);
}

static void on_gone(void *context, ProcessEnd end)
{
    Errand *errand = context;
    errand->tree = NULL;
    errand->result.end = end;
    for (size_t i = 0; i < COUNT_OF(errand->captures); i++)
        while (read_some(errand->captures[i]))
            ;
    finish(errand);
}

static void on_timer(uv_timer_t *timer)
{
    Errand *errand = timer->data;
    errand->result.timed_out = errand->tree != NULL;
    if (errand->tree)
        errand->result.end = (ProcessEnd){.signal = SIGKILL};
    finish(errand);
}

static bool open_capture(Errand *errand, Launch *launch, LaunchDescriptor role, Text *text)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    if (launch->pool && launch->pool->identity)
        (void)!fchown(ends[1], launch->pool->identity->uid, (gid_t)-1);
    launch->descriptors[role] = ends[1];
    Capture *capture = errand->captures[role - LAUNCH_STDOUT] = NEW(Capture);
    *capture = (Capture){.errand = errand, .descriptor = ends[0], .text = text};
    uv_poll_init(errand->timer.loop, &capture->poll, ends[0]);
    capture->poll.data = capture;
    uv_poll_start(&capture->poll, UV_READABLE, on_readable);
    return true;
}

/* A file rather than a pipe: the program may read all of it or none, and nobody waits. */
static bool open_input(Launch *launch, const char *input)
{
    int file = launch->descriptors[LAUNCH_STDIN] = memfd_create("input", MFD_CLOEXEC);
    return file >= 0 && file_write_all(file, input, strlen(input)) && lseek(file, 0, SEEK_SET) == 0;
}

Errand *errand_start(uv_loop_t *loop, Spawner *spawner, Launch launch, const char *input,
                     Millis timeout, ErrandDone *done, void *context)
{
    static const TreeHooks hooks = {.gone = on_gone};
    Errand *errand = NEW(Errand);
    *errand = (Errand){.done = done, .context = context};
    uv_timer_init(loop, &errand->timer);
    errand->timer.data = errand;
    if (open_capture(errand, &launch, LAUNCH_STDOUT, &errand->result.output) &&
        open_capture(errand, &launch, LAUNCH_STDERR, &errand->result.errors) &&
        (!input || open_input(&launch, input))) {
        errand->tree = spawner_launch(spawner, &launch, &hooks, errand);
    } else {
        errand->result.end = (ProcessEnd){.failed_at = STAGE_DESCRIPTORS, .cause = errno};
        launch_close_descriptors(&launch);
    }
    uv_timer_start(&errand->timer, on_timer, errand->tree ? (uint64_t)timeout : 0, 0);
    return errand;
}
