#include "history.h"

#include <stdio.h>
#include <sys/param.h>
#include <uthash.h>
#include <utlist.h>

#include "drover/base/limits.h"
#include "state.h"

enum { SMALLEST_SHARE = 1 << 10, NAME_SIZE = LIMIT_NAME_LENGTH + 16 };

typedef struct Record {
    struct Record *prev, *next; /* among all workers' */
    struct Record *later;       /* of the same worker */
    struct Speaker *speaker;
    LogChunk chunk;
    char bytes[];
} Record;

typedef struct Speaker {
    Record *oldest, *newest;
    size_t size;
    char *pool;
    UT_hash_handle hh;
    char name[NAME_SIZE];
} Speaker;

struct LogFollower {
    LogFollower *prev, *next;
    History *history;
    LogFilter filter;
    void (*deliver)(void *context, const char *bytes, size_t length);
    void *context;
};

static Speaker *find_speaker(History *history, const char *pool, int index, bool create)
{
    char name[NAME_SIZE];
    snprintf(name, sizeof name, "%d:%s", index, pool);
    Speaker *speaker;
    HASH_FIND_STR(history->speakers, name, speaker);
    if (!speaker && create) {
        speaker = NEW(Speaker);
        memcpy(speaker->name, name, strlen(name) + 1);
        speaker->pool = strchr(speaker->name, ':') + 1;
        HASH_ADD_STR(history->speakers, name, speaker);
    }
    return speaker;
}

/* A worker is forgotten with its last record. */
static void drop_oldest(History *history, Speaker *speaker)
{
    Record *record = speaker->oldest;
    size_t size = sizeof *record + record->chunk.lines.length;
    speaker->oldest = record->later;
    speaker->size -= size;
    history->size -= size;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a list with a record has a head. */
    DL_DELETE(history->records, record);
    free(record);
    if (!speaker->oldest) {
        HASH_DEL(history->speakers, speaker);
        free(speaker);
    }
}

/* Half of the whole is shared out, so that floods do not push out the lines of quiet workers. */
static size_t share_of_one(const History *history)
{
    size_t share = LIMIT_LOG_HISTORY / 2 / MAX(HASH_COUNT(history->speakers), 1);
    return MIN(MAX(share, SMALLEST_SHARE), LIMIT_LOG_HISTORY_PER_WORKER);
}

static void remember(History *history, const LogChunk *chunk)
{
    Speaker *speaker = find_speaker(history, chunk->pool, chunk->index, true);
    size_t share = share_of_one(history);
    Span kept = lines_tail(chunk->lines, share);
    size_t size = sizeof(Record) + kept.length;

    Record *record = memory_resize(NULL, 1, size);
    *record = (Record){.speaker = speaker, .chunk = *chunk};
    record->chunk.pool = speaker->pool;
    record->chunk.lines = (Span){memcpy(record->bytes, kept.bytes, kept.length), kept.length};
    DL_APPEND(history->records, record);
    *(speaker->newest ? &speaker->newest->later : &speaker->oldest) = record;
    speaker->newest = record;
    speaker->size += size;
    history->size += size;

    /* A record goes only when the later ones fill the share without it. */
    while (speaker->size - sizeof(Record) - speaker->oldest->chunk.lines.length >= share)
        drop_oldest(history, speaker);
    while (history->size > LIMIT_LOG_HISTORY)
        drop_oldest(history, history->records->speaker);
}

static bool matches(LogFilter filter, const LogChunk *chunk)
{
    return (filter.index < 0 || filter.index == chunk->index) &&
           (!filter.pool || string_equal(filter.pool, chunk->pool));
}

static void show(Text *out, const LogChunk *chunk, LogFilter filter)
{
    if (filter.json)
        log_format_json(out, chunk);
    else
        log_format_text(out, chunk, true);
}

void history_add(History *history, const LogChunk *chunk)
{
    remember(history, chunk);
    AUTO_TEXT Text text = {0}, json = {0};
    LogFollower *follower;
    DL_FOREACH(history->followers, follower) {
        if (!matches(follower->filter, chunk))
            continue;
        Text *shown = follower->filter.json ? &json : &text;
        if (shown->length == 0)
            show(shown, chunk, follower->filter);
        follower->deliver(follower->context, shown->bytes, shown->length);
    }
}

void history_free(History *history)
{
    while (history->records)
        drop_oldest(history, history->records->speaker);
    /* Followers are their clients' to free, which may happen later. */
    LogFollower *follower;
    DL_FOREACH(history->followers, follower)
        follower->history = NULL;
}

void logs_forget(Logs *logs, const char *pool, int index)
{
    Speaker *speaker = find_speaker(&logs->history, pool, index, false);
    for (bool more = speaker != NULL; more;) {
        more = speaker->oldest->later != NULL;
        drop_oldest(&logs->history, speaker);
    }
}

void logs_recent(Logs *logs, LogFilter filter, int lines, Text *out)
{
    size_t wanted = (size_t)MIN(MAX(lines, 0), LIMIT_LOG_RECENT_LINES), found = 0;
    const Record *first = logs->history.records, *record = NULL;
    while (found < wanted && record != first) {
        record = record ? record->prev : first->prev;
        if (matches(filter, &record->chunk))
            found += lines_count(record->chunk.lines);
    }
    for (size_t surplus = found - MIN(found, wanted); record; record = record->next) {
        if (!matches(filter, &record->chunk))
            continue;
        LogChunk chunk = record->chunk;
        chunk.lines = lines_skip(chunk.lines, surplus);
        surplus = 0;
        show(out, &chunk, filter);
    }
}

LogFollower *logs_follow(Logs *logs, LogFilter filter,
                         void (*deliver)(void *context, const char *bytes, size_t length),
                         void *context)
{
    if (filter.pool)
        filter.pool = memory_copy_string(filter.pool);
    LogFollower *follower = NEW(LogFollower);
    *follower = (LogFollower){
        .history = &logs->history, .filter = filter, .deliver = deliver, .context = context};
    DL_APPEND(logs->history.followers, follower);
    return follower;
}

void logs_unfollow(LogFollower *follower)
{
    if (follower->history)
        DL_DELETE(follower->history->followers, follower);
    free((char *)follower->filter.pool);
    free(follower);
}
