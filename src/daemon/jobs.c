/* A batch's I/O: its list comes in, and its jobs' ends go to the journal and to whoever watches. */
#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "drover/base/file.h"
#include "drover/base/input.h"
#include "drover/config/jobs.h"
#include "journal.h"
#include "state.h"

enum {
    READ_SIZE = 64 << 10,
    READ_AHEAD = 100000, /* waiting jobs, beyond which a stream is left to wait */
    REDRAW_PAUSE = 100,
    CLOCK_PAUSE = 1000,
};

/* Standard input, while it is a pipe or a terminal that has not ended. */
typedef struct {
    uv_poll_t poll;
    Jobs *jobs;
    int set; /* an epoll set round it: polling it directly would make it non-blocking for others too
              */
    Text partial;
} Stream;

struct Jobs {
    uv_timer_t timer;
    Daemon *daemon;
    const BatchWatcher *watcher;
    JobReader reader;
    size_t size;   /* of what has been read */
    JobList fresh; /* not yet given to the core */
    Stream *stream;
    Journal *journal;
    bool journal_failed;
    int skipped;
    Error trouble; /* with the stream; its status is 0 if there was none */
};

static BatchProgress progress_of(const Jobs *jobs)
{
    return (BatchProgress){*supervisor_batch(jobs->daemon->supervisor), jobs->skipped,
                           daemon_now(jobs->daemon) - jobs->daemon->started_at};
}

static void hand_over(Jobs *jobs)
{
    JobList due = {.items = jobs->fresh.items};
    LIST_EACH(job, jobs->fresh) {
        if (jobs->journal && journal_has(jobs->journal, job))
            jobs->skipped++;
        else
            due.items[due.count++] = *job;
    }
    daemon_handle(jobs->daemon, (Event){.kind = EVENT_JOBS, .jobs = due, .flag = !jobs->stream});
    free(jobs->fresh.items);
    jobs->fresh = (JobList){0};
}

static void close_stream(Jobs *jobs)
{
    if (!jobs->stream)
        return;
    handle_close(&jobs->stream->poll);
    close(jobs->stream->set);
    text_free(&jobs->stream->partial);
    jobs->stream = NULL;
}

/* False at the stream's end, and with trouble. */
static bool read_stream(Jobs *jobs)
{
    Text *text = &jobs->stream->partial;
    ssize_t length = read(STDIN_FILENO, text_reserve(text, READ_SIZE), READ_SIZE);
    if (length < 0)
        return errno == EAGAIN || errno == EINTR ||
               error_set(&jobs->trouble, STATUS_FAILED, "cannot read standard input: %s",
                         strerror(errno));
    if ((jobs->size += (size_t)length) > LIMIT_JOB_LIST_SIZE)
        return error_set(&jobs->trouble, STATUS_USAGE,
                         "standard input is larger than the limit of %s",
                         quantity_size(LIMIT_JOB_LIST_SIZE).text);
    text_truncate(text, text->length + (size_t)length);
    const char *newline = memrchr(text->bytes, '\n', text->length);
    size_t whole = newline ? (size_t)(newline + 1 - text->bytes) : 0;
    if (length == 0 || text->length - whole > LIMIT_JOB_LINE)
        whole = text->length;
    if (!jobs_parse(&jobs->reader, text->bytes, whole, &jobs->fresh, &jobs->trouble))
        return false;
    memmove(text->bytes, text->bytes + whole, text->length - whole);
    text_truncate(text, text->length - whole);
    return length > 0;
}

static void on_readable(uv_poll_t *poll, int status, int events);

static void pace_stream(Jobs *jobs)
{
    const BatchCounts *counts = supervisor_batch(jobs->daemon->supervisor);
    bool wanted = counts->total - counts->done - counts->failed < READ_AHEAD;
    if (jobs->stream && !wanted)
        uv_poll_stop(&jobs->stream->poll);
    else if (jobs->stream && !uv_is_active((uv_handle_t *)&jobs->stream->poll))
        uv_poll_start(&jobs->stream->poll, UV_READABLE, on_readable);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    Jobs *jobs = ((Stream *)poll->data)->jobs;
    if (!read_stream(jobs))
        close_stream(jobs);
    if (jobs->trouble.status)
        logs_note(jobs->daemon->logs, NULL, -1, "%s\nno further lines are read",
                  jobs->trouble.message);
    hand_over(jobs);
    pace_stream(jobs);
}

/* False if standard input cannot be waited for, as a file cannot. */
static bool open_stream(Jobs *jobs)
{
    int set = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_ctl(set, EPOLL_CTL_ADD, STDIN_FILENO, &(struct epoll_event){.events = EPOLLIN}) < 0) {
        file_close(&set);
        return false;
    }
    Stream *stream = jobs->stream = NEW(Stream);
    *stream = (Stream){.jobs = jobs, .set = set};
    uv_poll_init(&jobs->daemon->loop, &stream->poll, set);
    stream->poll.data = stream;
    return true;
}

static bool open_list(Jobs *jobs, const char *path, Error *error)
{
    bool is_stdin = string_equal(path, "-");
    jobs->reader.origin = is_stdin ? "standard input" : path;
    if (is_stdin && open_stream(jobs))
        return true;
    AUTO_TEXT Text text = {0};
    return input_read(is_stdin ? "/dev/stdin" : path, LIMIT_JOB_LIST_SIZE, &text, error) &&
           jobs_parse(&jobs->reader, text.bytes, text.length, &jobs->fresh, error);
}

static void on_timer(uv_timer_t *timer)
{
    Jobs *jobs = timer->data;
    if (jobs->journal_failed)
        daemon_handle(jobs->daemon, (Event){.kind = EVENT_DRAIN});
    if (!jobs->watcher->draw)
        return;
    AUTO_TEXT Text line = {0};
    jobs->watcher->draw(&line, progress_of(jobs));
    logs_set_footer(jobs->daemon->logs, text_string(&line));
    uv_timer_start(timer, on_timer, CLOCK_PAUSE, 0);
}

static void redraw_soon(Jobs *jobs)
{
    if (jobs->watcher->draw && (!uv_is_active((uv_handle_t *)&jobs->timer) ||
                                uv_timer_get_due_in(&jobs->timer) > REDRAW_PAUSE))
        uv_timer_start(&jobs->timer, on_timer, REDRAW_PAUSE, 0);
}

void jobs_take_end(Jobs *jobs, const JobEnd *end)
{
    if (!end->done) {
        jobs->watcher->failed(jobs->watcher->context, end);
    } else if (jobs->journal && !journal_add(jobs->journal, &end->job)) {
        jobs->journal_failed = true;
        uv_timer_start(&jobs->timer, on_timer, 0, 0);
    }
    pace_stream(jobs);
    redraw_soon(jobs);
}

Jobs *jobs_open(Daemon *daemon, const BatchWatcher *watcher, Error *error)
{
    const Invocation *invocation = daemon->invocation;
    Jobs *jobs = NEW(Jobs);
    *jobs = (Jobs){.daemon = daemon, .watcher = watcher, .reader.arena = invocation->arena};
    uv_timer_init(&daemon->loop, &jobs->timer);
    jobs->timer.data = jobs;
    if (open_list(jobs, invocation->operands.items[0], error) &&
        (!invocation->journal_path ||
         (jobs->journal = journal_open(&daemon->loop, invocation->journal_path, error))))
        return jobs;
    jobs_close(jobs, error);
    return NULL;
}

void jobs_start(Jobs *jobs)
{
    hand_over(jobs);
    pace_stream(jobs);
    redraw_soon(jobs);
}

void jobs_finish(Jobs *jobs)
{
    logs_set_footer(jobs->daemon->logs, "");
    /* Without a plan nothing ran, and the error says all there is to say. */
    if (supervisor_plan(jobs->daemon->supervisor))
        jobs->watcher->ended(jobs->watcher->context, progress_of(jobs));
}

void jobs_close(Jobs *jobs, Error *error)
{
    if (jobs->trouble.status)
        *error = jobs->trouble;
    close_stream(jobs);
    uv_timer_stop(&jobs->timer);
    if (jobs->journal)
        journal_close(jobs->journal, error);
    free(jobs->fresh.items);
    handle_close(&jobs->timer);
}
