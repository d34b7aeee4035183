/* Lines as users see them. */
#pragma once

#include "drover/base/text.h"
#include "lines.h"

typedef enum { STREAM_STDOUT, STREAM_STDERR, STREAM_DROVER } LogStream;

/* Lines that came together, and so share a stamp. Numbers that do not apply are -1. */
typedef struct {
    Span lines;       /* with their endings */
    const char *pool; /* NULL only in a note */
    int64_t time;     /* milliseconds since 1970 */
    int index, rank, pid;
    LogStream stream;
    int job; /* or 0 */
} LogChunk;

int64_t log_time_now(void);

/* Both append one line, ended by LF, for each of the chunk's. */
void log_format_text(Text *out, const LogChunk *chunk, bool stamped);
void log_format_json(Text *out, const LogChunk *chunk);
