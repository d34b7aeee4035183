#include "format.h"

#include <string.h>
#include <time.h>

#include "drover/base/json.h"

static const char *const STREAM_NAMES[] = {
    [STREAM_STDOUT] = "stdout", [STREAM_STDERR] = "stderr", [STREAM_DROVER] = "drover"};

int64_t log_time_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void add_stamp(Text *out, int64_t time)
{
    struct tm parts;
    gmtime_r(&(time_t){time / 1000}, &parts);
    text_format(out, "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ", parts.tm_year + 1900, parts.tm_mon + 1,
                parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec, (int)(time % 1000));
}

void log_format_text(Text *out, const LogChunk *chunk, bool stamped)
{
    AUTO_TEXT Text head = {0};
    if (stamped) {
        add_stamp(&head, chunk->time);
        text_add(&head, " ");
    }
    if (chunk->stream == STREAM_DROVER)
        text_add(&head, "drover | ");
    else
        text_format(&head, "%s:%d | ", chunk->pool, chunk->index);

    Span line;
    for (LineCursor cursor = lines_begin(chunk->lines); lines_next(&cursor, &line);) {
        size_t length = head.length + line.length + 1;
        char *end = mempcpy(text_reserve(out, length), head.bytes, head.length);
        memcpy(mempcpy(end, line.bytes, line.length), "\n", 2);
        out->length += length;
    }
}

static void add_number_field(Text *out, const char *name, int number)
{
    if (number < 0)
        text_format(out, ",\"%s\":null", name);
    else
        text_format(out, ",\"%s\":%d", name, number);
}

void log_format_json(Text *out, const LogChunk *chunk)
{
    AUTO_TEXT Text head = {0};
    text_add(&head, "{\"time\":\"");
    add_stamp(&head, chunk->time);
    text_add(&head, "\",\"pool\":");
    if (chunk->pool)
        json_write_string(&head, chunk->pool, strlen(chunk->pool));
    else
        text_add(&head, "null");
    add_number_field(&head, "index", chunk->index);
    if (chunk->rank >= 0)
        add_number_field(&head, "rank", chunk->rank);
    add_number_field(&head, "pid", chunk->pid);
    text_format(&head, ",\"stream\":\"%s\",\"message\":", STREAM_NAMES[chunk->stream]);

    Span line;
    for (LineCursor cursor = lines_begin(chunk->lines); lines_next(&cursor, &line);) {
        text_append(out, head.bytes, head.length);
        json_write_string(out, line.bytes, line.length);
        text_append(out, "}\n", 2);
    }
}
