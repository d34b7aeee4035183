/* What logs.c, which owns the sinks, shares with source.c, which feeds them. */
#pragma once

#include "history.h"
#include "writer.h"

enum { MOST_SINKS = 3, LARGEST_READ = 64 << 10 };

/* Names the pipe whose raw output stopped in the middle of a line, or is 0. */
typedef int64_t OpenLine;

typedef struct {
    Writer *writer;
    struct LogPipe *held; /* pipes with output that wait for room, in turn */
    OpenLine open_line;
    bool is_journal;
} Sink;

struct Logs {
    LogConfig config;
    History history;

    Sink sinks[MOST_SINKS];
    int sink_count;
    Sink *files, *output, *errors; /* the last two are one if they are the same file */
    Text footer;
    uv_async_t wake; /* from the writers */

    /*
     * The pipes are in an epoll set of their own, which the loop polls. That costs no handle for
     * each, and lets a turn of the loop serve only a few of them however many are ready.
     */
    int pipes;
    uv_poll_t poll;
    char *buffer; /* for every read: room for a partial line, then LARGEST_READ */

    uv_timer_t patience; /* runs only while closing in a hurry */
    uint64_t hurry_time;
    void (*done)(void *context);
    void *done_context;
    bool closing, drops_reported;
    int open_handles;
};

Sink *logs_sink(Logs *logs, LogStream stream);
/*
 * Queues the chunk for its sink, in the configured format, and returns the size that it has there.
 * `file_line` belongs to the worker's log file. An empty chunk only ends an open line.
 */
size_t logs_write(Logs *logs, const LogChunk *chunk, OpenLine *file_line);

/* Both do a bounded amount of work, and see to it that the loop calls them again for the rest. */
void log_sources_read(Logs *logs);
void log_sources_resume(Logs *logs, Sink *sink);
