#include "writer.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uthash.h>

#include "drover/base/limits.h"
#include "drover/base/thread.h"
#include "log_file.h"

enum {
    FULL_SIZE = 256 << 10, /* waiting for the thread; small enough to stay in the CPU's cache */
    LARGEST_SPARE = 1 << 20,
    /* A write that may block is kept short, so that a slow reader is seen to make progress. */
    SLICE_SIZE = 16 << 10,
    SLOW_SLICE_SIZE = 4 << 10,
    SLOW_NANOSECONDS = 50000000,
};

/* Failures less than this far apart are one spell of trouble. */
static const uint64_t SPELL_NANOSECONDS = UINT64_C(60000000000);

/* All that waits for one file, or for the descriptor. */
typedef struct {
    Text lines;
    LogConfig config;
    UT_hash_handle hh;
    char name[];
} Batch;

struct Writer {
    int descriptor;
    const char *label;
    uv_async_t *wake;
    bool is_regular_file;
    bool slow; /* the thread's: the last write took long */
    bool torn; /* the thread's: a failed write left half a line */
    _Atomic uint64_t progress_time;

    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t work;
    pthread_t thread;
    Batch *batches; /* by name, oldest first */
    Batch *open;    /* between writer_begin and writer_commit */
    size_t open_length;
    Text spare;
    size_t waiting, writing; /* bytes */
    uint64_t dropped, drop_time;
    char *complaint;
    bool started, wake_wanted, given_up, freed;
};

Writer *writer_new(int descriptor, const char *label, uv_async_t *wake)
{
    struct stat status;
    bool is_file = descriptor >= 0 && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    Writer *writer = NEW(Writer);
    *writer = (Writer){.descriptor = descriptor,
                       .label = label,
                       .wake = wake,
                       .is_regular_file = is_file,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .work = PTHREAD_COND_INITIALIZER};
    return writer;
}

static void free_batch(Writer *writer, Batch *batch)
{
    if (batch->lines.capacity > writer->spare.capacity && batch->lines.capacity <= LARGEST_SPARE) {
        Text smaller = writer->spare;
        writer->spare = batch->lines;
        batch->lines = smaller;
        text_truncate(&writer->spare, 0);
    }
    text_free(&batch->lines);
    free((char *)batch->config.directory);
    free(batch);
}

static Batch *take_batch(Writer *writer, Batch *batch)
{
    HASH_DEL(writer->batches, batch);
    writer->waiting -= batch->lines.length;
    return batch;
}

static void destroy(Writer *writer)
{
    while (writer->batches)
        free_batch(writer, take_batch(writer, writer->batches));
    text_free(&writer->spare);
    free(writer->complaint);
    free(writer);
}

static void wake_if_wanted(Writer *writer)
{
    if (writer->wake_wanted && writer->wake)
        uv_async_send(writer->wake);
    writer->wake_wanted = false;
}

static void count_drop(Writer *writer, size_t length, const char *cause)
{
    uint64_t now = uv_hrtime();
    if (!writer->complaint && (!writer->dropped || now - writer->drop_time > SPELL_NANOSECONDS)) {
        writer->complaint = memory_format("dropping output for %s: %s", writer->label, cause);
        writer->wake_wanted = true;
        wake_if_wanted(writer);
    }
    writer->dropped += length;
    writer->drop_time = now;
}

static size_t write_stream(Writer *writer, Span bytes, Error *error)
{
    size_t done = 0;
    while (done < bytes.length) {
        size_t usual = writer->is_regular_file ? LARGEST_SPARE : SLICE_SIZE;
        size_t slice = MIN(bytes.length - done, writer->slow ? SLOW_SLICE_SIZE : usual);
        ssize_t written = write(writer->descriptor, bytes.bytes + done, slice);
        if (written > 0) {
            done += (size_t)written;
            writer->torn = bytes.bytes[done - 1] != '\n';
            uint64_t now = uv_hrtime();
            writer->slow = now - atomic_exchange(&writer->progress_time, now) > SLOW_NANOSECONDS;
        } else if (written < 0 && (errno == EAGAIN || errno == EINTR)) {
            poll(&(struct pollfd){.fd = writer->descriptor, .events = POLLOUT}, 1, -1);
        } else {
            error_set(error, STATUS_FAILED, "%m");
            return done;
        }
    }
    writer->torn = false;
    return done;
}

/* Returns how much was written; if not all, `error` says why. */
static size_t write_batch(Writer *writer, const Batch *batch, Error *error)
{
    Span lines = {batch->lines.bytes, batch->lines.length};
    if (writer->descriptor >= 0) {
        if (writer->torn && !write_stream(writer, (Span){"\n", 1}, error))
            return 0;
        return write_stream(writer, lines, error);
    }
    size_t written = log_file_append(&batch->config, batch->name, lines, error);
    writer->progress_time = uv_hrtime();
    if (written < lines.length)
        error_prefix(error, "%s/%s", batch->config.directory, batch->name);
    return written;
}

/* Entered and left with the lock held. */
static void write_oldest(Writer *writer)
{
    Batch *batch = take_batch(writer, writer->batches);
    writer->writing = batch->lines.length;
    wake_if_wanted(writer);
    pthread_mutex_unlock(&writer->lock);

    Error error;
    size_t lost = batch->lines.length - write_batch(writer, batch, &error);

    pthread_mutex_lock(&writer->lock);
    writer->writing = 0;
    free_batch(writer, batch);
    if (writer->given_up)
        return;
    if (lost > 0)
        count_drop(writer, lost, error.message);
    wake_if_wanted(writer);
}

static void *run(void *argument)
{
    Writer *writer = argument;
    pthread_mutex_lock(&writer->lock);
    while (!writer->freed) {
        if (writer->batches)
            write_oldest(writer);
        else
            pthread_cond_wait(&writer->work, &writer->lock);
    }
    pthread_mutex_unlock(&writer->lock);
    destroy(writer);
    return NULL;
}

/* With every signal blocked, SIGPIPE and SIGXFSZ become errors of the write. */
bool writer_start(Writer *writer)
{
    if (!writer->started)
        writer->started = thread_start(&writer->thread, run, writer);
    return writer->started;
}

void writer_shut(Writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    writer->given_up = true;
    writer->wake = NULL;
    pthread_mutex_unlock(&writer->lock);
}

void writer_free(Writer *writer)
{
    if (!writer->started) {
        destroy(writer);
        return;
    }
    pthread_mutex_lock(&writer->lock);
    pthread_t thread = writer->thread;
    bool stuck = writer->writing > 0;
    writer->freed = true;
    pthread_cond_signal(&writer->work);
    pthread_mutex_unlock(&writer->lock);
    if (stuck)
        pthread_detach(thread);
    else
        pthread_join(thread, NULL);
}

static Batch *add_batch(Writer *writer, const char *name)
{
    size_t size = strlen(name) + 1;
    Batch *batch = memory_allocate(1, sizeof *batch + size);
    memcpy(batch->name, name, size);
    batch->lines = writer->spare;
    writer->spare = (Text){0};
    HASH_ADD_STR(writer->batches, name, batch);
    return batch;
}

Text *writer_begin(Writer *writer, const LogConfig *config, const char *name)
{
    pthread_mutex_lock(&writer->lock);
    Batch *batch;
    HASH_FIND_STR(writer->batches, name, batch);
    if (!batch)
        batch = add_batch(writer, name);
    if (writer->descriptor < 0) {
        free((char *)batch->config.directory);
        batch->config = *config;
        batch->config.directory = memory_copy_string(config->directory);
    }
    writer->open = batch;
    writer->open_length = batch->lines.length;
    return &batch->lines;
}

/* Why the writer can take no more, or NULL. */
static const char *refusal(Writer *writer)
{
    if (writer->given_up || writer->waiting + writer->writing >= LIMIT_LOG_BACKLOG)
        return "too much is waiting to be written";
    if (!writer_start(writer))
        return "cannot start a thread to write it; raise the limit on processes";
    return NULL;
}

size_t writer_commit(Writer *writer)
{
    Batch *batch = writer->open;
    size_t length = batch->lines.length - writer->open_length;
    const char *cause = length > 0 ? refusal(writer) : NULL;
    if (writer->waiting + writer->writing == 0)
        writer->progress_time = uv_hrtime();
    if (cause) {
        text_truncate(&batch->lines, writer->open_length);
        count_drop(writer, length, cause);
    } else {
        writer->waiting += length;
    }
    if (batch->lines.length == 0)
        free_batch(writer, take_batch(writer, batch));
    pthread_mutex_unlock(&writer->lock);
    pthread_cond_signal(&writer->work);
    return length;
}

bool writer_has_room(Writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    bool has_room = writer->waiting < FULL_SIZE;
    writer->wake_wanted |= !has_room;
    pthread_mutex_unlock(&writer->lock);
    return has_room;
}

bool writer_is_idle(Writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    bool idle = !writer->complaint && (writer->given_up || writer->waiting + writer->writing == 0);
    writer->wake_wanted |= !idle;
    pthread_mutex_unlock(&writer->lock);
    return idle;
}

void writer_give_up_if_stalled(Writer *writer, uint64_t time)
{
    pthread_mutex_lock(&writer->lock);
    size_t unwritten = writer->waiting + writer->writing;
    if (!writer->given_up && unwritten > 0 && writer->progress_time < time) {
        writer->given_up = true;
        count_drop(writer, unwritten, "it takes nothing, and drover is stopping");
        while (writer->batches)
            free_batch(writer, take_batch(writer, writer->batches));
    }
    pthread_mutex_unlock(&writer->lock);
}

uint64_t writer_dropped_bytes(Writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    uint64_t dropped = writer->dropped;
    pthread_mutex_unlock(&writer->lock);
    return dropped;
}

char *writer_take_complaint(Writer *writer)
{
    pthread_mutex_lock(&writer->lock);
    char *complaint = writer->complaint;
    writer->complaint = NULL;
    pthread_mutex_unlock(&writer->lock);
    return complaint;
}
