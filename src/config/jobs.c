#include "drover/config/jobs.h"

#include <string.h>

#include "drover/base/input.h"
#include "drover/base/limits.h"
#include "source.h"
#include "types.h"

#define JOB(field) offsetof(JobSettings, field)

static const Option job_rows[] = {
    {OPTION("command", command, JOB(command), NULL, "what to run")},
    {OPTION("cpus", cpus, JOB(request.cpus), NULL, "its CPUs"), .least = 1},
    {OPTION("memory", size, JOB(request.memory), NULL, "its memory"), .least = 1},
    {OPTION("gpus", gpus, JOB(request.gpus), NULL, "its cards")},
    {OPTION("gpu_memory", size, JOB(request.gpu_memory), NULL, "its memory on each"), .least = 1},
    {OPTION("resources", resources, JOB(request.resources), NULL, "its named resources")},
    {OPTION("env", environment, JOB(env), NULL, "its variables")},
};

static const OptionTable job_options = {job_rows, COUNT_OF(job_rows)};

/* A shell's group, as in `{ a; b; } >log`, begins with a brace too. */
static bool is_json(const char *line)
{
    size_t blanks = strspn(line + 1, " \t");
    const char *after = line[1 + blanks] == '"' ? strchr(line + blanks + 2, '"') : NULL;
    bool has_key = after && after[1 + strspn(after + 1, " \t")] == ':';
    return line[0] == '{' && (has_key || blanks == 0 || !strpbrk(line, ";&"));
}

static bool read_settings(const JobReader *reader, Job *job, Error *error)
{
    AUTO_JSON cJSON *json =
        json_parse_from(job->text, strlen(job->text), reader->origin, job->line, error);
    JobSettings *settings = ARENA_NEW(reader->arena, JobSettings, 1);
    Source source = {
        .json = json, .origin = reader->origin, .arena = reader->arena, .error = error};
    if (!json || !options_read(&source, &job_options, settings))
        return false;
    job->settings = settings;
    settings->gpus_stated = source_member(&source, option_find(&job_options, "gpus")).json != NULL;
    if (settings->gpus_stated && !settings->request.gpus && settings->request.gpu_memory)
        return source_refuse(&source, "gpu_memory needs a GPU, but gpus is 0; remove one of them");
    return command_is_set(settings->command) ||
           source_refuse(&source, "there is no \"command\"; add one");
}

/* A path may begin with two slashes, but not with those alone. */
static bool is_comment(const char *line)
{
    return *line == '#' || (string_after(line, "//") && strchr(" \t", line[2]));
}

/* A shell's test, as in `[ -f a ]`, begins with a bracket too. */
static bool is_json_array(const char *line)
{
    return *line == '[' && (line[1] == '"' || strchr("{", line[1 + strspn(line + 1, " \t")]));
}

static bool is_continued(const char *line, size_t length)
{
    size_t backslashes = 0;
    while (backslashes < length && line[length - 1 - backslashes] == '\\')
        backslashes++;
    return backslashes % 2 == 1;
}

static bool refuse(const JobReader *reader, const char *cause, Error *error)
{
    return error_set(error, STATUS_USAGE, "%s:%d: %s", reader->origin, reader->lines, cause);
}

static bool read_line(JobReader *reader, const char *line, size_t length, JobList *jobs,
                      Error *error)
{
    if (++reader->lines > LIMIT_JOB_LINES)
        return refuse(reader, "the list is longer than the limit; split it", error);
    if (length > LIMIT_JOB_LINE)
        return refuse(reader, "the line is longer than the limit of 100K; put it in a script",
                      error);
    if (!input_accept_from(&line, &length, reader->origin, reader->lines, error))
        return false;
    while (length > 0 && (line[length - 1] == ' ' || line[length - 1] == '\t'))
        length--;
    for (; length > 0 && (*line == ' ' || *line == '\t'); length--)
        line++;
    if (length == 0)
        return true;
    Job job = {.text = arena_copy_bytes(reader->arena, line, length), .line = reader->lines};
    if (is_comment(job.text))
        return true;
    if (is_json_array(job.text))
        return refuse(reader, "this is a JSON array; write each job as one object on one line",
                      error);
    if (is_continued(line, length))
        return refuse(reader,
                      "the line ends in a backslash, but a job is one line; join it with the next",
                      error);
    if (is_json(job.text) && !read_settings(reader, &job, error))
        return false;
    LIST_PUSH(NULL, jobs, job);
    return true;
}

bool jobs_parse(JobReader *reader, const char *text, size_t length, JobList *jobs, Error *error)
{
    for (const char *end = text + length; text < end;) {
        const char *stop = text;
        while (stop < end && *stop != '\n' && *stop != '\r')
            stop++;
        if (!read_line(reader, text, (size_t)(stop - text), jobs, error))
            return false;
        text = stop + (stop < end) + (stop + 1 < end && stop[0] == '\r' && stop[1] == '\n');
    }
    return true;
}
