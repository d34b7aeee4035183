/* A worker's two pipes: reading them, in turn and as far as their sinks have room. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>
#include <utlist.h>

#include "drover/base/file.h"
#include "drover/base/limits.h"
#include "state.h"

enum {
    /* Work is measured in bytes for the sink, where a short line may be a hundred times longer. */
    WORK_PER_TURN = 64 << 10,
    WORK_PER_READ = 128 << 10,
    WORK_OF_SYSTEM_CALLS = 2 << 10,
    SMALLEST_READ = 2 << 10,
    LAST_STDERR_SIZE = 4 << 10,
    LAST_STDERR_LINES = 20,
};

typedef struct LogPipe {
    struct LogPipe *prev, *next; /* in the queue of `held_by` */
    Sink *held_by;
    LogSource *source;
    Text partial; /* a line that has not ended yet */
    int descriptor;
    int read_size;
    bool polled;
    bool after_carriage; /* an LF that comes next ends no further line */
} LogPipe;

struct LogSource {
    Logs *logs;
    const LogHooks *hooks;
    void *context;
    LogPipe pipes[2]; /* by LogStream */
    Text last_stderr;
    OpenLine file_line;
    int index, rank, pid, job;
    bool watched;
    char pool[];
};

static LogStream stream_of(const LogPipe *pipe)
{
    return (LogStream)(pipe - pipe->source->pipes);
}

static Sink *sink_of(const LogPipe *pipe)
{
    return logs_sink(pipe->source->logs, stream_of(pipe));
}

static void set_polled(LogPipe *pipe, bool polled)
{
    if (pipe->polled == polled || pipe->descriptor < 0)
        return;
    LogSource *source = pipe->source;
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = pipe};
    int change = polled ? EPOLL_CTL_ADD : EPOLL_CTL_DEL;
    if (epoll_ctl(source->logs->pipes, change, pipe->descriptor, &event) == 0)
        pipe->polled = polled;
    else
        logs_note(source->logs, source->pool, source->index,
                  "cannot watch its output: %m; raise fs.epoll.max_user_watches");
}

static void keep_last_stderr(Text *kept, Span lines)
{
    /* The one byte more tells lines_tail whether the rest begins a line. */
    size_t size = LAST_STDERR_SIZE + 1;
    size_t added = MIN(lines.length, size), staying = MIN(kept->length, size - added);
    if (kept->length + added > 2 * size) {
        memmove(kept->bytes, kept->bytes + kept->length - staying, staying);
        text_truncate(kept, staying);
    }
    text_append(kept, lines.bytes + lines.length - added, added);
}

static LogChunk chunk_of(const LogPipe *pipe, Span lines)
{
    const LogSource *source = pipe->source;
    return (LogChunk){.lines = lines,
                      .pool = source->pool,
                      .time = log_time_now(),
                      .index = source->index,
                      .rank = source->rank,
                      .job = source->job,
                      .pid = source->pid,
                      .stream = stream_of(pipe)};
}

static void show_to_hook(LogSource *source, Span lines)
{
    if (!source->watched)
        return;
    Span line;
    for (LineCursor cursor = lines_begin(lines); source->watched && lines_next(&cursor, &line);)
        source->hooks->line(source->context, line.bytes, line.length);
}

/* Hands lines to all who want them. Returns the work that was. */
static size_t pass_on(LogPipe *pipe, Span lines)
{
    if (lines.length == 0)
        return 0;
    LogSource *source = pipe->source;
    Logs *logs = source->logs;
    LogChunk chunk = chunk_of(pipe, lines);
    if (chunk.stream == STREAM_STDERR)
        keep_last_stderr(&source->last_stderr, lines);

    bool is_raw = logs->config.format == LOG_FORMAT_RAW;
    size_t work = is_raw ? logs_write(logs, &chunk, &source->file_line) : 0;
    if (pipe->after_carriage && lines.bytes[0] == '\n')
        chunk.lines = (Span){lines.bytes + 1, lines.length - 1};
    pipe->after_carriage = lines.bytes[lines.length - 1] == '\r';
    if (chunk.lines.length == 0)
        return work;
    if (!is_raw)
        work = logs_write(logs, &chunk, &source->file_line);
    history_add(&logs->history, &chunk);
    show_to_hook(source, chunk.lines);
    return work;
}

/* Takes `length` bytes that were read to `fresh`, before which there is room for a partial line. */
static size_t take_in(LogPipe *pipe, char *fresh, size_t length)
{
    Text *partial = &pipe->partial;
    Span rest = {fresh, length};
    size_t work = 0;
    if (partial->length + length > LIMIT_LOG_LINE || lines_complete_length(rest) > 0) {
        Span all = {memcpy(fresh - partial->length, text_string(partial), partial->length),
                    partial->length + length};
        text_free(partial);
        size_t complete = lines_complete_length(all);
        work = pass_on(pipe, (Span){all.bytes, complete});
        rest = (Span){all.bytes + complete, all.length - complete};
    }
    if (rest.length > 0) {
        text_append(partial, rest.bytes, rest.length);
        show_to_hook(pipe->source, (Span){partial->bytes, partial->length});
    }
    return work;
}

static void close_pipe(LogPipe *pipe)
{
    /* Closing alone would leave it in the set while a forked child has a copy. */
    set_polled(pipe, false);
    file_close(&pipe->descriptor);
    pass_on(pipe, (Span){pipe->partial.bytes, pipe->partial.length});
    text_free(&pipe->partial);
}

/* Reads once and adds to `work`. Returns how many bytes came. */
static size_t read_pipe(LogPipe *pipe, size_t *work)
{
    char *fresh = pipe->source->logs->buffer + LIMIT_LOG_LINE;
    ssize_t result = read(pipe->descriptor, fresh, (size_t)pipe->read_size);
    *work += WORK_OF_SYSTEM_CALLS;
    if (result <= 0) {
        if (result == 0 || (errno != EAGAIN && errno != EINTR))
            close_pipe(pipe);
        return 0;
    }
    size_t length = (size_t)result, done = take_in(pipe, fresh, length);
    done = MAX(done, length);
    *work += done;
    /* The next lines are likely to be as short as these. */
    pipe->read_size = (int)MIN(MAX(length * WORK_PER_READ / done, SMALLEST_READ), LARGEST_READ);
    return length;
}

static void leave_queue(LogPipe *pipe)
{
    if (pipe->held_by)
        DL_DELETE(pipe->held_by->held, pipe);
    pipe->held_by = NULL;
}

/* Makes the pipe wait for `sink`, or for none. The hook hears of the worker as a whole. */
static void set_held(LogPipe *pipe, Sink *sink)
{
    leave_queue(pipe);
    pipe->held_by = sink;
    if (sink)
        DL_APPEND(sink->held, pipe);
    set_polled(pipe, !sink);
    LogSource *source = pipe->source;
    if (!source->pipes[!stream_of(pipe)].held_by)
        source->hooks->held_back(source->context, sink != NULL);
}

void log_sources_read(Logs *logs)
{
    /* One event at a time: the kernel puts a pipe that stays ready behind the others. */
    struct epoll_event event;
    for (size_t work = 0; work < WORK_PER_TURN && epoll_wait(logs->pipes, &event, 1, 0) == 1;) {
        LogPipe *pipe = event.data.ptr;
        Sink *sink = sink_of(pipe);
        work += WORK_OF_SYSTEM_CALLS;
        if (!(event.events & EPOLLIN))
            close_pipe(pipe);
        else if (sink->held || !writer_has_room(sink->writer))
            set_held(pipe, sink);
        else
            read_pipe(pipe, &work);
    }
}

void log_sources_resume(Logs *logs, Sink *sink)
{
    for (size_t work = 0; sink->held && writer_has_room(sink_of(sink->held)->writer);) {
        if (work >= WORK_PER_TURN) {
            uv_async_send(&logs->wake);
            return;
        }
        LogPipe *pipe = sink->held;
        read_pipe(pipe, &work);
        set_held(pipe, NULL);
    }
}

static bool open_pipe(LogPipe *pipe, int owner, int *write_end)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return false;
    pipe->descriptor = ends[0];
    *write_end = ends[1];
    /* Where giving it away is not allowed, the worker only cannot reopen it as /dev/stdout. */
    if (owner != -1 && fchown(ends[1], (uid_t)owner, (gid_t)-1) < 0 && errno != EPERM &&
        errno != EINVAL)
        return false;
    return fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0;
}

LogSource *log_source_open(Logs *logs, LogOrigin origin, const LogHooks *hooks, void *context,
                           int write_ends[2])
{
    size_t name_size = strlen(origin.pool) + 1;
    LogSource *source = memory_allocate(1, sizeof *source + name_size);
    *source = (LogSource){.logs = logs,
                          .hooks = hooks,
                          .context = context,
                          .index = origin.index,
                          .rank = origin.rank,
                          .job = origin.job,
                          .pid = -1};
    memcpy(source->pool, origin.pool, name_size);
    bool opened = true;
    for (int i = 0; i < 2; i++) {
        source->pipes[i] =
            (LogPipe){.source = source, .descriptor = -1, .read_size = SMALLEST_READ};
        write_ends[i] = -1;
        opened = opened && open_pipe(&source->pipes[i], origin.owner, &write_ends[i]);
    }
    if (opened)
        return source;
    for (int i = 0; i < 2; i++) {
        file_close(&source->pipes[i].descriptor);
        file_close(&write_ends[i]);
    }
    free(source);
    return NULL;
}

void log_source_start(LogSource *source, int pid)
{
    source->pid = pid;
    for (int i = 0; i < 2; i++)
        set_polled(&source->pipes[i], true);
}

void log_source_watch(LogSource *source, bool watch)
{
    source->watched = watch;
}

/* Takes only what is there now: a process outside the tree may have the pipe and write on. */
static void drain(LogPipe *pipe)
{
    int left = 0;
    if (pipe->descriptor >= 0)
        ioctl(pipe->descriptor, FIONREAD, &left);
    for (size_t work = 0, length = 1; left > 0 && length > 0; left -= (int)length)
        length = read_pipe(pipe, &work);
    close_pipe(pipe);
    leave_queue(pipe);
}

/* The worker's next run appends to the same file, and knows nothing of this one's last line. */
static void end_file_line(LogSource *source)
{
    if (!source->file_line || !source->logs->config.directory)
        return;
    LogChunk nothing = chunk_of(&source->pipes[STREAM_STDOUT], (Span){"", 0});
    logs_write(source->logs, &nothing, &source->file_line);
}

void log_source_finish(LogSource *source, Text *last_stderr)
{
    source->watched = false;
    for (int i = 0; i < 2; i++)
        drain(&source->pipes[i]);
    end_file_line(source);

    Text *kept = &source->last_stderr;
    Span tail = lines_tail((Span){text_string(kept), kept->length}, LAST_STDERR_SIZE);
    size_t count = lines_count(tail);
    tail = lines_skip(tail, count - MIN(count, LAST_STDERR_LINES));
    if (last_stderr && tail.length > 0)
        text_append(last_stderr, tail.bytes, tail.length);
    text_free(kept);
    free(source);
}
