/* Logs on a real loop, with this process's stdout and stderr replaced by pipes. */
#include "unit.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "drover/base/file.h"
#include "drover/base/json.h"
#include "drover/base/limits.h"
#include "drover/logs/logs.h"

enum { OUT, ERR, STAMP_LENGTH = 25, PATIENCE_SECONDS = 120 };

typedef struct {
    LogSource *source;
    int ends[2];
    bool held;
    int lines_written;
    Text heard;
} Worker;

static struct {
    uv_loop_t loop;
    Logs *logs;
    int saved[2], readers[2];
    Text got[2];
    bool stalled; /* nobody reads stdout */
    Worker workers[3];
} rig;

static int set_up(void **state __attribute__((unused)))
{
    memset(&rig, 0, sizeof rig);
    alarm(PATIENCE_SECONDS);
    for (int i = 0; i < 2; i++) {
        int ends[2];
        assert_int_equal(pipe(ends), 0);
        rig.saved[i] = dup(i + 1);
        rig.readers[i] = ends[0];
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        dup2(ends[1], i + 1);
        close(ends[1]);
    }
    return uv_loop_init(&rig.loop);
}

static int tear_down(void **state __attribute__((unused)))
{
    for (int i = 0; i < 2; i++) {
        file_close(&rig.readers[i]);
        dup2(rig.saved[i], i + 1);
        close(rig.saved[i]);
        text_free(&rig.got[i]);
    }
    for (size_t i = 0; i < COUNT_OF(rig.workers); i++)
        text_free(&rig.workers[i].heard);
    return uv_loop_close(&rig.loop);
}

static void turn(void)
{
    uv_run(&rig.loop, UV_RUN_NOWAIT);
    for (int i = rig.stalled ? ERR : OUT; i < 2; i++)
        file_read_descriptor(rig.readers[i], SIZE_MAX, &rig.got[i]);
}

static const char *got(int stream)
{
    return text_string(&rig.got[stream]);
}

static void open_logs(LogFormat format)
{
    rig.logs = logs_open(&rig.loop, &(LogConfig){.format = format}, &(Error){0});
    assert_non_null(rig.logs);
}

static void on_held_back(void *context, bool held)
{
    Worker *worker = context;
    assert_int_not_equal(worker->held, held);
    worker->held = held;
}

static void on_line(void *context, const char *bytes, size_t length)
{
    text_format(&((Worker *)context)->heard, "[%.*s]", (int)length, bytes);
}

static Worker *start(int index)
{
    static const LogHooks hooks = {on_held_back, on_line};
    Worker *worker = &rig.workers[index];
    LogOrigin origin = {.pool = "api", .index = index, .rank = -1, .owner = (int)geteuid()};
    worker->source = log_source_open(rig.logs, origin, &hooks, worker, worker->ends);
    assert_non_null(worker->source);
    log_source_start(worker->source, 100 + index);
    return worker;
}

static void finish(Worker *worker, Text *last_stderr)
{
    close(worker->ends[OUT]);
    close(worker->ends[ERR]);
    log_source_finish(worker->source, last_stderr);
    worker->source = NULL;
}

static void on_closed(void *context __attribute__((unused)))
{
    rig.logs = NULL;
}

static void close_logs(void)
{
    for (size_t i = 0; i < COUNT_OF(rig.workers); i++)
        if (rig.workers[i].source)
            finish(&rig.workers[i], NULL);
    logs_close(rig.logs, on_closed, NULL);
    while (rig.logs)
        turn();
}

/* Writes at most what a pipe holds, and waits until it has been read. */
static void send_bytes(Worker *worker, int stream, const char *bytes, size_t length)
{
    assert_true(file_write_all(worker->ends[stream], bytes, length));
    for (int left = 1; left > 0; ioctl(worker->ends[stream], FIONREAD, &left))
        turn();
}

static void say(Worker *worker, int stream, const char *string)
{
    send_bytes(worker, stream, string, strlen(string));
}

static void flood(Worker *worker)
{
    fcntl(worker->ends[OUT], F_SETFL, O_NONBLOCK);
    while (dprintf(worker->ends[OUT], "%099d\n", worker->lines_written) > 0)
        worker->lines_written++;
    turn();
}

static void assert_unstamped(const char *stamped, const char *expected)
{
    AUTO_TEXT Text rest = {0};
    for (const char *end; (end = strchr(stamped, '\n')); stamped = end + 1) {
        assert_memory_equal(stamped + STAMP_LENGTH - 2, "Z ", 2);
        text_append(&rest, stamped + STAMP_LENGTH, (size_t)(end + 1 - stamped - STAMP_LENGTH));
    }
    assert_string_equal(text_string(&rest), expected);
}

TEST(lines_stay_whole_across_reads)
{
    open_logs(LOG_FORMAT_TEXT);
    Worker *first = start(0), *second = start(1);
    log_source_watch(first->source, true);
    say(first, OUT, "pro");
    say(second, OUT, "other\n");
    say(first, OUT, "mpt\r");
    say(first, OUT, "\n");
    say(first, OUT, "\n1%\r2%");
    log_source_watch(first->source, false);
    say(first, ERR, "oops\n");
    logs_note(rig.logs, "api", 0, "two\n%s\n", "lines");
    close_logs();
    assert_unstamped(got(OUT), "api:1 | other\napi:0 | prompt\napi:0 | \napi:0 | 1%\napi:0 | 2%\n");
    assert_unstamped(got(ERR), "api:0 | oops\ndrover | api:0: two\ndrover | api:0: lines\n");
    assert_string_equal(first->heard.bytes, "[pro][prompt][][1%][2%]");
}

/* Binary bytes in reads of any size, with stretches that have no line ending. */
static void send_noise(Worker *worker, Text *sent)
{
    uint64_t seed = 1;
    for (int round = 0; round < 60; round++) {
        char bytes[40000];
        size_t length = 1 + (size_t)random_below(&seed, round % 2 ? 3 : (int)sizeof bytes);
        int lowest = round % 30 < 20 ? ' ' : 0;
        for (size_t i = 0; i < length; i++)
            bytes[i] = (char)(lowest + random_below(&seed, 256 - lowest));
        send_bytes(worker, OUT, bytes, length);
        text_append(sent, bytes, length);
    }
}

TEST(raw_output_is_the_workers_bytes)
{
    open_logs(LOG_FORMAT_RAW);
    AUTO_TEXT Text sent = {0};
    send_noise(start(0), &sent);
    close_logs();
    assert_int_equal(rig.got[OUT].length, sent.length);
    assert_memory_equal(got(OUT), sent.bytes, sent.length);
}

TEST(raw_lines_of_two_workers_are_not_joined)
{
    open_logs(LOG_FORMAT_RAW);
    say(start(0), OUT, "one");
    say(start(1), OUT, "two");
    close_logs();
    assert_string_equal(got(OUT), "one\ntwo");
}

TEST(json_always_parses)
{
    open_logs(LOG_FORMAT_JSON);
    AUTO_TEXT Text sent = {0};
    send_noise(start(0), &sent);
    logs_note(rig.logs, NULL, -1, "hello");
    close_logs();
    assert_true(rig.got[OUT].length > sent.length);
    for (const char *line = got(OUT), *end; (end = strchr(line, '\n')); line = end + 1) {
        AUTO_JSON cJSON *record = cJSON_ParseWithLength(line, (size_t)(end - line));
        assert_true(cJSON_GetNumberValue(cJSON_GetObjectItem(record, "pid")) == 100);
    }
    assert_contains(got(ERR), "\"pid\":null,\"stream\":\"drover\",\"message\":\"hello\"}\n");
}

TEST(the_journal_gets_no_stamps_and_one_file_keeps_order)
{
    struct stat status;
    fstat(STDOUT_FILENO, &status);
    AUTO_FREE char *identity =
        memory_format("%ju:%ju", (uintmax_t)status.st_dev, (uintmax_t)status.st_ino);
    dup2(STDOUT_FILENO, STDERR_FILENO);
    setenv("JOURNAL_STREAM", identity, 1);
    open_logs(LOG_FORMAT_TEXT);
    unsetenv("JOURNAL_STREAM");
    say(start(0), ERR, "a\n");
    say(start(1), OUT, "b\n");
    logs_note(rig.logs, "api", -1, "c");
    close_logs();
    assert_string_equal(got(OUT), "api:0 | a\napi:1 | b\ndrover | api: c\n");
}

TEST(a_slow_sink_holds_back_its_writers_and_loses_nothing)
{
    fcntl(STDOUT_FILENO, F_SETFL, O_NONBLOCK);
    open_logs(LOG_FORMAT_TEXT);
    Worker *first = start(0), *second = start(1), *other = start(2);
    for (rig.stalled = true; !first->held || !second->held; flood(second))
        flood(first);
    say(other, ERR, "not held\n");
    assert_false(other->held);
    finish(second, NULL);
    for (rig.stalled = false; first->held;)
        turn();
    close_logs();

    long next[2] = {0};
    for (const char *line = got(OUT); *line; line = strchr(line, '\n') + 1) {
        const char *index = line + STAMP_LENGTH + strlen("api:");
        assert_int_equal(strtol(index + strlen("0 | "), NULL, 10), next[*index == '1']++);
    }
    assert_int_equal(next[0], first->lines_written);
    assert_int_equal(next[1], second->lines_written);
}

TEST(a_closed_pipe_drops_counts_and_is_reported_once)
{
    file_close(&rig.readers[OUT]);
    open_logs(LOG_FORMAT_RAW);
    Worker *worker = start(0);
    for (uint64_t total = 4; total <= 12; total += 4)
        for (say(worker, OUT, "one\n"); logs_dropped_bytes(rig.logs) < total;)
            turn();
    close_logs();
    assert_string_equal(got(ERR), "drover | dropping output for stdout: Broken pipe\n"
                                  "drover | dropped 12 bytes of output in all\n");
}

TEST(a_stalled_sink_has_a_cap_and_is_given_up_in_a_hurry)
{
    open_logs(LOG_FORMAT_RAW);
    rig.stalled = true;
    AUTO_FREE char *line = memory_format("%59999s\n", "");
    size_t sent = 0;
    for (; logs_dropped_bytes(rig.logs) == 0; sent += strlen(line)) {
        Worker *worker = start(0);
        assert_true(file_write_all(worker->ends[OUT], line, strlen(line)));
        finish(worker, NULL);
    }
    assert_in_range(sent, LIMIT_LOG_BACKLOG, LIMIT_LOG_BACKLOG + (1 << 20));
    logs_hurry(rig.logs);
    close_logs();
    assert_contains(got(ERR), "dropping output for stdout: too much is waiting");
}

TEST(the_last_lines_of_stderr_are_kept)
{
    open_logs(LOG_FORMAT_TEXT);
    AUTO_TEXT Text last = {0}, expected = {0};
    Worker *worker = start(0);
    for (int i = 0; i < 3000; i++) {
        dprintf(worker->ends[ERR], "line %d\r\n", i);
        if (i >= 2981)
            text_format(&expected, "line %d\r\n", i);
    }
    dprintf(worker->ends[ERR], "last words");
    text_add(&expected, "last words");
    finish(worker, &last);
    assert_string_equal(last.bytes, expected.bytes);

    text_truncate(&last, 0);
    dprintf(start(0)->ends[ERR], "%9000s\n", "end");
    finish(worker, &last);
    assert_int_equal(last.length, 4096);
    close_logs();
    assert_contains(got(ERR), "api:0 | last words\n");
}

static void assert_recent(const char *pool, int index, int lines, const char *expected)
{
    AUTO_TEXT Text text = {0};
    logs_recent(rig.logs, (LogFilter){.pool = pool, .index = index}, lines, &text);
    assert_unstamped(text_string(&text), expected);
}

static void on_delivery(void *context, const char *bytes, size_t length)
{
    text_append(context, bytes, length);
}

TEST(recent_lines_outlive_restarts_and_floods)
{
    open_logs(LOG_FORMAT_RAW);
    AUTO_TEXT Text followed = {0}, all = {0};
    LogFollower *follower = logs_follow(rig.logs, (LogFilter){"api", 0, 0}, on_delivery, &followed);
    say(start(0), OUT, "a\nb\n");
    say(start(1), ERR, "c\n");
    finish(&rig.workers[0], NULL);
    say(start(0), OUT, "d\n");
    logs_unfollow(follower);
    assert_unstamped(followed.bytes, "api:0 | a\napi:0 | b\napi:0 | d\n");
    assert_recent(NULL, -1, 3, "api:0 | b\napi:1 | c\napi:0 | d\n");
    assert_recent("etl", -1, 3, "");
    assert_recent(NULL, -1, 0, "");

    while (rig.got[OUT].length < 4 * LIMIT_LOG_HISTORY_PER_WORKER)
        flood(&rig.workers[0]);
    logs_recent(rig.logs, (LogFilter){.index = -1}, LIMIT_LOG_RECENT_LINES, &all);
    assert_in_range(all.length, LIMIT_LOG_HISTORY_PER_WORKER, 2 * LIMIT_LOG_HISTORY_PER_WORKER);
    logs_forget(rig.logs, "api", 0);
    assert_recent("api", -1, 9, "api:1 | c\n");
    close_logs();
}

TEST(a_log_folder_takes_both_streams_from_a_stalled_stdout)
{
    char folder[] = "/tmp/drover-logs-XXXXXX";
    LogConfig config = {mkdtemp(folder), LOG_FORMAT_RAW, .max_size = 1 << 20};
    open_logs(LOG_FORMAT_RAW);
    Worker *worker = start(0);
    for (rig.stalled = true; !worker->held;)
        flood(worker);
    logs_configure(rig.logs, &config);
    say(worker, OUT, "");
    say(worker, ERR, "no ending");
    finish(worker, NULL);
    say(start(0), OUT, "again\n");
    rig.stalled = false;
    close_logs();

    AUTO_FREE char *path = memory_format("%s/api.0.log", folder);
    AUTO_TEXT Text text = {0};
    assert_true(file_read(path, 1 << 20, &text));
    assert_contains(text.bytes, "\nno ending\nagain\n");
    assert_string_equal(got(ERR), "");
    Error error;
    assert_null(logs_open(&rig.loop, &(LogConfig){.directory = path}, &error));
    assert_contains(error.message, "api.0.log: Not a directory");
    assert_int_equal(unlink(path) || rmdir(folder), 0);
}

#define ON_RIG(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_RIG(lines_stay_whole_across_reads),
        ON_RIG(raw_output_is_the_workers_bytes),
        ON_RIG(raw_lines_of_two_workers_are_not_joined),
        ON_RIG(json_always_parses),
        ON_RIG(the_journal_gets_no_stamps_and_one_file_keeps_order),
        ON_RIG(a_slow_sink_holds_back_its_writers_and_loses_nothing),
        ON_RIG(a_closed_pipe_drops_counts_and_is_reported_once),
        ON_RIG(a_stalled_sink_has_a_cap_and_is_given_up_in_a_hurry),
        ON_RIG(the_last_lines_of_stderr_are_kept),
        ON_RIG(recent_lines_outlive_restarts_and_floods),
        ON_RIG(a_log_folder_takes_both_streams_from_a_stalled_stdout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
