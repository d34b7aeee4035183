#include "journal.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "chore.h"
#include "drover/base/file.h"
#include "drover/base/limits.h"
#include "drover/config/journal_format.h"

#include <uthash.h>

/* All that is known of one text. */
typedef struct {
    UT_hash_handle hh;
    int listed;       /* how often the list has had it so far */
    IntList recorded; /* occurrences, ascending; those that the list has reached are taken off */
} Entry;

struct Journal {
    uv_loop_t *loop;
    Arena *arena;
    const char *path;
    int file;
    off_t size; /* up to the end of the last whole record */
    Entry *entries;
    bool syncing, unsynced;
    bool torn;      /* half a record could not be taken back, so none may follow */
    int sync_cause; /* the chore's: the errno of its sync, or 0 */
    int cause;      /* the errno of the first failure, or 0 */
};

/* A new entry refers to `text`, or to a copy. */
static Entry *entry_for(Journal *journal, const char *text, size_t length, bool copy)
{
    Entry *entry;
    HASH_FIND(hh, journal->entries, text, length, entry);
    if (entry)
        return entry;
    entry = ARENA_NEW(journal->arena, Entry, 1);
    const char *key = copy ? arena_copy_bytes(journal->arena, text, length) : text;
    HASH_ADD_KEYPTR(hh, journal->entries, key, length, entry);
    return entry;
}

static void remember(void *context, const char *text, size_t length, int occurrence)
{
    Journal *journal = context;
    IntList *recorded = &entry_for(journal, text, length, true)->recorded;
    LIST_PUSH(journal->arena, recorded, occurrence);
}

bool journal_has(Journal *journal, Job *job)
{
    Entry *entry = entry_for(journal, job->text, strlen(job->text), false);
    IntList *recorded = &entry->recorded;
    if (entry->listed == 0)
        int_list_sort(*recorded);
    job->occurrence = ++entry->listed;
    bool found = false;
    for (; recorded->count > 0 && recorded->items[0] == job->occurrence; recorded->count--) {
        recorded->items++;
        found = true;
    }
    return found;
}

/* On failure nothing of it stays, so that the next record is not joined to half of this one. */
static bool append(Journal *journal, const char *bytes, size_t length)
{
    if (file_write_all(journal->file, bytes, length)) {
        journal->size += (off_t)length;
        return true;
    }
    int cause = errno;
    if (ftruncate(journal->file, journal->size) < 0)
        journal->torn = true;
    errno = cause;
    return false;
}

static void journal_free(Journal *journal)
{
    file_close(&journal->file);
    HASH_CLEAR(hh, journal->entries);
    arena_release(journal->arena);
    free(journal);
}

static void start_sync(Journal *journal);

static void sync_file(void *context)
{
    Journal *journal = context;
    journal->sync_cause = fdatasync(journal->file) < 0 ? errno : 0;
}

static void on_synced(void *context)
{
    Journal *journal = context;
    if (!journal->cause)
        journal->cause = journal->sync_cause;
    journal->syncing = false;
    if (journal->unsynced)
        start_sync(journal);
}

/* One sync covers all the records that were written while the last one ran. */
static void start_sync(Journal *journal)
{
    journal->unsynced = journal->syncing;
    if (journal->syncing)
        return;
    journal->syncing = true;
    chore_start(journal->loop, sync_file, on_synced, journal);
}

bool journal_add(Journal *journal, const Job *job)
{
    AUTO_TEXT Text record = {0};
    journal_write_record(&record, job->text, job->occurrence);
    if (!journal->torn && append(journal, record.bytes, record.length))
        start_sync(journal);
    else if (!journal->cause)
        journal->cause = errno;
    return !journal->cause;
}

/* A new file's name is only safe once its folder is synced too. */
static bool begin_file(Journal *journal)
{
    if (!append(journal, JOURNAL_HEADER, strlen(JOURNAL_HEADER)) || fdatasync(journal->file) < 0)
        return false;
    AUTO_FREE char *path = memory_copy_string(journal->path);
    AUTO_CLOSE int folder = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    fsync(folder);
    return true;
}

static bool load(Journal *journal, Error *error)
{
    struct stat status;
    if (journal->file < 0 || fstat(journal->file, &status) < 0)
        return error_set(error, STATUS_USAGE, "cannot open it: %s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return error_set(error, STATUS_USAGE, "it is not a regular file; name one");
    if (flock(journal->file, LOCK_EX | LOCK_NB) < 0)
        return error_set(error, STATUS_USAGE, "%s; name another",
                         errno == EWOULDBLOCK ? "another batch is using it"
                                              : "its file system cannot lock it");
    AUTO_TEXT Text text = {0};
    size_t sound;
    errno = EFBIG;
    if (status.st_size > LIMIT_JOURNAL_SIZE ||
        !file_read_descriptor(journal->file, LIMIT_JOURNAL_SIZE, &text))
        return error_set(error, STATUS_USAGE, "cannot read it: %s", strerror(errno));
    if (!journal_parse(text.bytes, text.length, remember, journal, &sound, error))
        return false;
    journal->size = (off_t)sound;
    if ((sound < text.length && ftruncate(journal->file, journal->size) < 0) ||
        (sound == 0 && !begin_file(journal)))
        return error_set(error, STATUS_FAILED, "cannot write to it: %s", strerror(errno));
    return true;
}

Journal *journal_open(uv_loop_t *loop, const char *path, Error *error)
{
    Journal *journal = NEW(Journal);
    *journal = (Journal){.loop = loop, .arena = arena_new(), .path = path};
    /* Command lines can hold secrets. */
    journal->file = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY, 0600);
    if (load(journal, error))
        return journal;
    error_prefix(error, "journal %s", path);
    journal_free(journal);
    return NULL;
}

bool journal_close(Journal *journal, Error *error)
{
    /* The kernel tells only one sync of a failure, so the one under way must be heard. */
    while (journal->syncing)
        uv_run(journal->loop, UV_RUN_ONCE);
    bool whole =
        !journal->cause ||
        error_set(error, STATUS_FAILED,
                  "cannot write to the journal %s: %s; mend that and run the same command again",
                  journal->path, strerror(journal->cause));
    journal_free(journal);
    return whole;
}
