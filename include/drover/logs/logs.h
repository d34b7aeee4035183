/* Workers' output: pipes, to whole lines, to sinks. Nothing here blocks the loop. */
#pragma once

#include <uv.h>

#include "drover/base/text.h"
#include "drover/config/config.h"

typedef struct Logs Logs;
typedef struct LogSource LogSource;     /* one run of one worker */
typedef struct LogFollower LogFollower; /* a `logs -f` client */

/* Writes to this process's stdout and stderr, or to files. NULL with STATUS_USAGE. */
Logs *logs_open(uv_loop_t *loop, const LogConfig *config, Error *error);
/* Whether logs_configure would work, creating the folder if need be. STATUS_USAGE if not. */
bool logs_check(const LogConfig *config, Error *error);
void logs_configure(Logs *logs, const LogConfig *config);
/*
 * Once every source is finished: calls `done` from the loop when all is written, and frees the
 * Logs. After logs_hurry, a sink that takes nothing for a moment is given up.
 */
void logs_close(Logs *logs, void (*done)(void *context), void *context);
void logs_hurry(Logs *logs);

/* One of drover's own messages, about a worker, a pool (index -1) or neither (pool NULL). */
void logs_note(Logs *logs, const char *pool, int index, const char *format, ...) PRINTF_LIKE(4);
/* Keeps this line below all that is written to stderr, which is a terminal. "" removes it. */
void logs_set_footer(Logs *logs, const char *line);
/* Bytes that broken sinks have cost so far. */
uint64_t logs_dropped_bytes(const Logs *logs);

/* Hooks must not finish a source, and log_source_finish calls none of them. */
typedef struct {
    /* A slow sink began or ceased to hold the worker back. Called from the loop. */
    void (*held_back)(void *context, bool held);
    /*
     * Each line without its ending, between log_source_watch(true) and (false). One that has not
     * ended yet is also shown each time it grows. No NUL follows the bytes.
     */
    void (*line)(void *context, const char *bytes, size_t length);
} LogHooks;

typedef struct {
    const char *pool; /* copied */
    int index;
    int rank;  /* or -1 */
    int job;   /* a batch's job, which has a log file of its own, or 0 */
    int owner; /* the uid that is to own the pipes, or -1 */
} LogOrigin;

/* Gives the write ends for stdout and stderr, which the caller closes. NULL with errno set. */
LogSource *log_source_open(Logs *logs, LogOrigin origin, const LogHooks *hooks, void *context,
                           int write_ends[2]);
/* Output is read from here on, so that every line has its pid. */
void log_source_start(LogSource *source, int pid);
void log_source_watch(LogSource *source, bool watch);
/*
 * When its tree is gone: takes in what is still in the pipes, even if a sink is slow, appends the
 * last lines of stderr (at most 20 and 4 KiB, as written) to `last_stderr`, and frees the source.
 */
void log_source_finish(LogSource *source, Text *last_stderr);
/* Frees what is remembered of a worker that no longer exists. */
void logs_forget(Logs *logs, const char *pool, int index);

typedef struct {
    const char *pool; /* NULL: all; copied */
    int index;        /* -1: all */
    bool json;        /* as log_format json, rather than text */
} LogFilter;

/* Appends the last `lines` remembered lines that match, oldest first. */
void logs_recent(Logs *logs, LogFilter filter, int lines, Text *out);
/* `deliver` gets whole lines as they come. It must not block, or call into Logs. */
LogFollower *logs_follow(Logs *logs, LogFilter filter,
                         void (*deliver)(void *context, const char *bytes, size_t length),
                         void *context);
void logs_unfollow(LogFollower *follower);
