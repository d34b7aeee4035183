/* drover batch: runs the daemon on a list of jobs, with a progress bar and a closing summary. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "drover/base/json.h"
#include "drover/daemon/daemon.h"
#include "instance_name.h"
#include "view.h"

enum { BAR_COLUMNS = 24, STDERR_BUDGET = 16 << 20 };

typedef struct {
    Arena *arena;
    LIST(JobEnd) failures;
    size_t stderr_size;
    bool ended;
    BatchProgress progress;
} Summary;

static void draw_progress(Text *out, BatchProgress progress)
{
    const BatchCounts *counts = &progress.counts;
    int over = counts->done + counts->failed;
    AUTO_TEXT Text line = {0};
    view_bar(&line, over + progress.skipped, counts->total + progress.skipped, BAR_COLUMNS);
    text_format(&line, " %d/%d%s done, %d running, %d failed", counts->done + progress.skipped,
                counts->total + progress.skipped, counts->complete ? "" : "+", counts->running,
                counts->failed);
    if (over > 0 && counts->complete)
        text_format(
            &line, ", %s left",
            quantity_time((progress.elapsed * (counts->total - over) / over / 1000 + 1) * 1000)
                .text);
    AUTO_VIEW View view = view_for(stderr);
    view_add_cut(&view, counts->failed ? STYLE_WARNING : STYLE_PLAIN, line.bytes,
                 view.columns > 1 ? view.columns - 1 : (int)line.length);
    text_add(out, text_string(&view.text));
}

static void keep_failure(void *context, const JobEnd *end)
{
    Summary *summary = context;
    JobEnd failure = *end;
    summary->stderr_size += strlen(end->last_stderr);
    failure.outcome = arena_copy_string(summary->arena, end->outcome);
    failure.last_stderr = summary->stderr_size <= STDERR_BUDGET
                              ? arena_copy_string(summary->arena, end->last_stderr)
                              : "";
    LIST_PUSH(summary->arena, &summary->failures, failure);
}

static void keep_progress(void *context, BatchProgress progress)
{
    Summary *summary = context;
    summary->ended = true;
    summary->progress = progress;
}

static int compare_lines(const void *left, const void *right)
{
    return ((const JobEnd *)left)->job.line - ((const JobEnd *)right)->job.line;
}

static int count_not_run(const BatchCounts *counts)
{
    return counts->total - counts->done - counts->failed;
}

static void draw_failure(View *view, const JobEnd *failure)
{
    view_line(view, STYLE_BAD, "job %d %s", failure->job.line, failure->outcome);
    view_line(view, STYLE_BOLD, "  %s", failure->job.text);
    for (const char *line = failure->last_stderr; *line;) {
        size_t length = strcspn(line, "\r\n");
        view_line(view, STYLE_PLAIN, "    %.*s", (int)length, line);
        line += length + strspn(line + length, "\r\n");
    }
}

static void print_text(const Summary *summary)
{
    const BatchCounts *counts = &summary->progress.counts;
    AUTO_VIEW View view = view_for(stderr);
    view.columns = 0;
    LIST_EACH(failure, summary->failures) {
        draw_failure(&view, failure);
        view_print(&view, stderr);
    }
    AUTO_TEXT Text line = {0};
    text_format(&line, "%d done, %d failed", counts->done, counts->failed);
    if (summary->progress.skipped)
        text_format(&line, ", %d done before", summary->progress.skipped);
    if (count_not_run(counts))
        text_format(&line, ", %d not run", count_not_run(counts));
    view_line(&view, counts->done == counts->total ? STYLE_GOOD : STYLE_WARNING, "%s, in %s",
              line.bytes, quantity_time(summary->progress.elapsed).text);
    view_print(&view, stderr);
}

static void add_failure(Text *out, const JobEnd *failure)
{
    bool ran = failure->reason != REASON_NONE;
    text_format(out, "{\"line\": %d", failure->job.line);
    json_member_string(out, "job", failure->job.text);
    json_member_string(out, "reason", ran ? end_reason_name(failure->reason) : "not_run");
    json_member_number_if(out, "code", ran && !failure->end.signal,
                          process_end_status(failure->end));
    json_member_number_if(out, "signal", failure->end.signal, failure->end.signal);
    json_member_string(out, "message", failure->outcome);
    json_member_string(out, "stderr", failure->last_stderr);
    text_add(out, "}");
}

static void print_json(const Summary *summary)
{
    const BatchCounts *counts = &summary->progress.counts;
    printf("{\"total\": %d, \"done\": %d, \"failed\": %d, \"skipped\": %d, \"not_run\": %d, "
           "\"seconds\": %.3f, \"failures\": [",
           counts->total + summary->progress.skipped, counts->done, counts->failed,
           summary->progress.skipped, count_not_run(counts),
           (double)summary->progress.elapsed / 1000);
    LIST_EACH(failure, summary->failures) {
        AUTO_TEXT Text item = {0};
        add_failure(&item, failure);
        printf("%s%s", failure == summary->failures.items ? "" : ", ", item.bytes);
    }
    puts("]}");
}

int command_batch(const Invocation *invocation)
{
    Summary summary = {.arena = invocation->arena};
    BatchWatcher watcher = {.draw = view_can_redraw(stderr) ? draw_progress : NULL,
                            .failed = keep_failure,
                            .ended = keep_progress,
                            .context = &summary};
    /* With --json the summary has stdout to itself, and the jobs' output goes to stderr. */
    int output = invocation->json ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : -1;
    if (output >= 0)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    Error error;
    int status = daemon_run(invocation, instance_name_to_run(invocation), &watcher, &error);
    if (output >= 0)
        dup2(output, STDOUT_FILENO);
    if (summary.failures.count > 1)
        qsort(summary.failures.items, (size_t)summary.failures.count, sizeof(JobEnd),
              compare_lines);
    if (summary.ended)
        (invocation->json ? print_json : print_text)(&summary);
    return error.message[0] ? view_error(&error) : status;
}
