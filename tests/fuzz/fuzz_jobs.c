/* Job lists, and the journal. */
#include "drover/config/jobs.h"
#include "drover/config/journal_format.h"
#include "fuzz.h"

static void add_record(void *journal, const char *text, size_t length, int occurrence)
{
    AUTO_FREE char *job = strndup(text, length);
    REQUIRE(occurrence > 0 && strlen(job) == length && !strchr(job, '\n'));
    journal_write_record(journal, job, occurrence);
}

/* The journal's records, written anew. NULL if it is refused. */
static const char *rewrite_journal(Arena *arena, const char *text, size_t length, size_t *sound)
{
    Error error;
    AUTO_TEXT Text journal = {0};
    text_add(&journal, JOURNAL_HEADER);
    if (journal_parse(text, length, add_record, &journal, sound, &error))
        return arena_copy_string(arena, journal.bytes);
    fuzz_check_refusal(&error, "");
    return NULL;
}

/* Cutting off what is not sound loses no record, and leaves room for the next. */
static void check_journal(Sample sample)
{
    size_t sound = 0, again = 0;
    const char *records = rewrite_journal(sample.arena, sample.bytes, sample.length, &sound);
    if (!records)
        return;
    REQUIRE(sound <= sample.length && (sound == 0 || sample.bytes[sound - 1] == '\n'));
    REQUIRE(string_equal(rewrite_journal(sample.arena, sample.bytes, sound, &again), records));
    REQUIRE(again == sound);
}

/* A journal of all the jobs, with each one's line as its occurrence. NULL if they are refused. */
static const char *journal_of(Arena *arena, const char *text, size_t length)
{
    Error error;
    JobList jobs = {0};
    JobReader reader = {.arena = arena, .origin = ORIGIN};
    bool parsed = jobs_parse(&reader, text, length, &jobs, &error);
    if (!parsed)
        fuzz_check_refusal(&error, ORIGIN ":");
    AUTO_TEXT Text journal = {0};
    text_add(&journal, JOURNAL_HEADER);
    LIST_EACH(job, jobs) {
        REQUIRE(*job->text && job->line <= reader.lines);
        REQUIRE(job == jobs.items || job->line > job[-1].line);
        journal_write_record(&journal, job->text, job->line);
    }
    free(jobs.items);
    return parsed ? arena_copy_string(arena, journal.bytes) : NULL;
}

/* Whatever a job's text is, the journal gives it back. */
static void check_jobs(Sample sample)
{
    size_t sound = 0;
    const char *journal = journal_of(sample.arena, sample.bytes, sample.length);
    REQUIRE(!journal ||
            string_equal(rewrite_journal(sample.arena, journal, strlen(journal), &sound), journal));
    const char *saved = fuzz_save_on_windows(sample);
    REQUIRE(!saved || string_equal(journal_of(sample.arena, saved, strlen(saved)), journal));
}

void fuzz_check(Sample sample)
{
    check_journal(sample);
    check_jobs(sample);
}
