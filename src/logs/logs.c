#include "drover/logs/logs.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drover/base/file.h"
#include "drover/base/limits.h"
#include "log_file.h"
#include "state.h"

enum { PATIENCE_NANOSECONDS = 1000000000, PATIENCE_CHECK_MILLISECONDS = 100 };

Sink *logs_sink(Logs *logs, LogStream stream)
{
    if (logs->config.directory && stream != STREAM_DROVER)
        return logs->files;
    return stream == STREAM_STDOUT ? logs->output : logs->errors;
}

/* A line without an ending gets one only when someone else's would be joined to it. */
static void add_chunk(Text *out, const LogChunk *chunk, LogFormat format, bool is_journal,
                      OpenLine *open_line)
{
    OpenLine speaker = (int64_t)chunk->pid * 4 + chunk->stream + 1;
    bool continues = *open_line == speaker && format == LOG_FORMAT_RAW && chunk->lines.length > 0;
    if (*open_line && !continues)
        text_add(out, "\n");
    *open_line = 0;
    if (format == LOG_FORMAT_JSON) {
        log_format_json(out, chunk);
    } else if (format == LOG_FORMAT_TEXT || chunk->stream == STREAM_DROVER) {
        log_format_text(out, chunk, format == LOG_FORMAT_TEXT && !is_journal);
    } else if (chunk->lines.length > 0) {
        text_append(out, chunk->lines.bytes, chunk->lines.length);
        *open_line = lines_ended(chunk->lines) ? 0 : speaker;
    }
}

size_t logs_write(Logs *logs, const LogChunk *chunk, OpenLine *file_line)
{
    Sink *sink = logs_sink(logs, chunk->stream);
    OpenLine *open_line = &sink->open_line;
    char name[LIMIT_NAME_LENGTH + 32] = "";
    if (sink == logs->files) {
        snprintf(name, sizeof name, "%s.%d.log", chunk->job ? "job" : chunk->pool,
                 chunk->job ? chunk->job : chunk->index);
        open_line = file_line;
    }
    Text *out = writer_begin(sink->writer, &logs->config, name);
    bool has_footer = sink == logs->errors && logs->footer.length > 0;
    if (has_footer && !*open_line)
        text_add(out, CLEAR_LINE);
    add_chunk(out, chunk, logs->config.format, sink->is_journal, open_line);
    if (has_footer && !*open_line)
        text_add(out, logs->footer.bytes);
    return writer_commit(sink->writer);
}

void logs_set_footer(Logs *logs, const char *line)
{
    if (string_equal(line, text_string(&logs->footer)))
        return;
    text_truncate(&logs->footer, 0);
    text_add(&logs->footer, line);
    if (logs->errors->open_line)
        return;
    text_format(writer_begin(logs->errors->writer, &logs->config, ""), CLEAR_LINE "%s", line);
    writer_commit(logs->errors->writer);
}

void logs_note(Logs *logs, const char *pool, int index, const char *format, ...)
{
    AUTO_TEXT Text message = {0}, lines = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&message, format, arguments);
    va_end(arguments);

    Span line;
    LineCursor cursor = lines_begin((Span){message.bytes, message.length});
    while (lines_next(&cursor, &line)) {
        if (pool)
            text_format(&lines, index < 0 ? "%s: " : "%s:%d: ", pool, index);
        text_append(&lines, line.bytes, line.length);
        text_add(&lines, "\n");
    }
    LogChunk chunk = {.lines = {text_string(&lines), lines.length},
                      .pool = pool,
                      .time = log_time_now(),
                      .index = pool ? index : -1,
                      .rank = -1,
                      .pid = -1,
                      .stream = STREAM_DROVER};
    logs_write(logs, &chunk, &logs->errors->open_line);
}

uint64_t logs_dropped_bytes(const Logs *logs)
{
    uint64_t dropped = 0;
    for (int i = 0; i < logs->sink_count; i++)
        dropped += writer_dropped_bytes(logs->sinks[i].writer);
    return dropped;
}

static void logs_free(Logs *logs)
{
    for (int i = 0; i < logs->sink_count; i++)
        writer_free(logs->sinks[i].writer);
    history_free(&logs->history);
    text_free(&logs->footer);
    file_close(&logs->pipes);
    free((char *)logs->config.directory);
    free(logs->buffer);
    free(logs);
}

static void on_handle_closed(uv_handle_t *handle)
{
    Logs *logs = handle->data;
    if (--logs->open_handles > 0)
        return;
    logs->done(logs->done_context);
    logs_free(logs);
}

static bool all_written(Logs *logs)
{
    for (int i = 0; i < logs->sink_count; i++)
        if (!writer_is_idle(logs->sinks[i].writer))
            return false;
    return true;
}

static void close_when_written(Logs *logs)
{
    if (!all_written(logs))
        return;
    uint64_t dropped = logs_dropped_bytes(logs);
    if (dropped > 0 && !logs->drops_reported) {
        logs->drops_reported = true;
        logs_note(logs, NULL, -1, "dropped %" PRIu64 " bytes of output in all", dropped);
        uv_async_send(&logs->wake);
        return;
    }
    for (int i = 0; i < logs->sink_count; i++)
        writer_shut(logs->sinks[i].writer);
    uv_handle_t *handles[] = {(uv_handle_t *)&logs->wake, (uv_handle_t *)&logs->poll,
                              (uv_handle_t *)&logs->patience};
    logs->open_handles = COUNT_OF(handles);
    for (size_t i = 0; i < COUNT_OF(handles); i++)
        uv_close(handles[i], on_handle_closed);
}

static void on_wake(uv_async_t *wake)
{
    Logs *logs = wake->data;
    for (int i = 0; i < logs->sink_count; i++) {
        AUTO_FREE char *complaint = writer_take_complaint(logs->sinks[i].writer);
        if (complaint)
            logs_note(logs, NULL, -1, "%s", complaint);
        log_sources_resume(logs, &logs->sinks[i]);
    }
    if (logs->closing)
        close_when_written(logs);
}

static void on_patience_check(uv_timer_t *timer)
{
    Logs *logs = timer->data;
    uint64_t moment_ago = uv_hrtime() - PATIENCE_NANOSECONDS;
    if (moment_ago < logs->hurry_time)
        return;
    for (int i = 0; i < logs->sink_count; i++)
        writer_give_up_if_stalled(logs->sinks[i].writer, moment_ago);
    uv_async_send(&logs->wake);
}

static void watch_for_stalls(Logs *logs)
{
    if (logs->closing && logs->hurry_time && !logs->open_handles)
        uv_timer_start(&logs->patience, on_patience_check, PATIENCE_CHECK_MILLISECONDS,
                       PATIENCE_CHECK_MILLISECONDS);
}

void logs_close(Logs *logs, void (*done)(void *context), void *context)
{
    logs->closing = true;
    logs->done = done;
    logs->done_context = context;
    watch_for_stalls(logs);
    uv_async_send(&logs->wake);
}

void logs_hurry(Logs *logs)
{
    if (logs->hurry_time)
        return;
    logs->hurry_time = uv_hrtime();
    watch_for_stalls(logs);
}

bool logs_check(const LogConfig *config, Error *error)
{
    if (!config->directory || log_folder_check(config->directory, error))
        return true;
    Error cause = *error;
    return error_set(error, STATUS_USAGE,
                     "log_dir: cannot write to %s: %s; name a folder that this user can write to",
                     config->directory, cause.message);
}

void logs_configure(Logs *logs, const LogConfig *config)
{
    free((char *)logs->config.directory);
    logs->config = *config;
    if (config->directory)
        logs->config.directory = memory_copy_string(config->directory);
    /* Held pipes may now feed a sink that has room. */
    uv_async_send(&logs->wake);
}

/* "DEVICE:INODE", as systemd writes JOURNAL_STREAM; NULL for a closed descriptor. */
static char *file_identity(int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) < 0)
        return NULL;
    return memory_format("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
}

static Sink *add_sink(Logs *logs, int descriptor, const char *label, const char *identity)
{
    Sink *sink = &logs->sinks[logs->sink_count++];
    sink->writer = writer_new(descriptor, label, &logs->wake);
    sink->is_journal = identity && string_equal(identity, getenv("JOURNAL_STREAM"));
    return sink;
}

static void add_sinks(Logs *logs)
{
    AUTO_FREE char *output = file_identity(STDOUT_FILENO);
    AUTO_FREE char *errors = file_identity(STDERR_FILENO);
    logs->files = add_sink(logs, -1, "log_dir", NULL);
    logs->output = add_sink(logs, STDOUT_FILENO, "stdout", output);
    logs->errors = string_equal(output, errors) ? logs->output
                                                : add_sink(logs, STDERR_FILENO, "stderr", errors);
}

static void on_pipes_ready(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    log_sources_read(poll->data);
}

/* The threads start now: once workers have used up the processes, nobody could say so. */
static bool acquire(Logs *logs, uv_loop_t *loop, const LogConfig *config, Error *error)
{
    add_sinks(logs);
    logs->pipes = epoll_create1(EPOLL_CLOEXEC);
    if (logs->pipes < 0)
        return error_set(error, STATUS_FAILED,
                         "cannot watch workers' output: %m; raise `ulimit -n`");
    if (!writer_start(logs->errors->writer) ||
        !writer_start((config->directory ? logs->files : logs->output)->writer))
        return error_set(error, STATUS_FAILED,
                         "cannot start a thread to write logs; raise the limit on processes");
    uv_poll_init(loop, &logs->poll, logs->pipes);
    return true;
}

Logs *logs_open(uv_loop_t *loop, const LogConfig *config, Error *error)
{
    if (!logs_check(config, error))
        return NULL;
    Logs *logs = NEW(Logs);
    if (!acquire(logs, loop, config, error)) {
        logs_free(logs);
        return NULL;
    }
    uv_async_init(loop, &logs->wake, on_wake);
    uv_timer_init(loop, &logs->patience);
    logs->poll.data = logs->wake.data = logs->patience.data = logs;
    uv_poll_start(&logs->poll, UV_READABLE, on_pipes_ready);
    logs->buffer = memory_resize(NULL, LIMIT_LOG_LINE + LARGEST_READ, 1);
    logs_configure(logs, config);
    return logs;
}
