#include "lines.h"

#include <string.h>

#include "drover/base/limits.h"

enum { MOST_CONTINUATION_BYTES = 3 };

static const char *find(const char *start, const char *end, char byte)
{
    const char *found = start < end ? memchr(start, byte, (size_t)(end - start)) : NULL;
    return found ? found : end;
}

/* The nearest start of a character in the direction of `step`. Binary data is cut anywhere. */
static const char *character_boundary(const char *at, ptrdiff_t step)
{
    for (ptrdiff_t distance = 0; distance <= MOST_CONTINUATION_BYTES; distance++)
        if (((unsigned char)at[distance * step] & 0xc0) != 0x80)
            return at + distance * step;
    return at;
}

LineCursor lines_begin(Span lines)
{
    const char *end = lines.bytes + lines.length;
    return (LineCursor){.next = lines.bytes,
                        .end = end,
                        .feed = find(lines.bytes, end, '\n'),
                        .carriage = find(lines.bytes, end, '\r')};
}

bool lines_next(LineCursor *cursor, Span *line)
{
    const char *start = cursor->next;
    if (start == cursor->end)
        return false;
    if (cursor->feed < start)
        cursor->feed = find(start, cursor->end, '\n');
    if (cursor->carriage < start)
        cursor->carriage = find(start, cursor->end, '\r');

    const char *stop = cursor->feed < cursor->carriage ? cursor->feed : cursor->carriage;
    if (stop - start > LIMIT_LOG_LINE)
        cursor->next = stop = character_boundary(start + LIMIT_LOG_LINE, -1);
    else if (stop == cursor->end)
        cursor->next = stop;
    else
        cursor->next = stop + (cursor->feed == stop + 1 && cursor->feed < cursor->end ? 2 : 1);
    *line = (Span){start, (size_t)(stop - start)};
    return true;
}

size_t lines_count(Span lines)
{
    size_t count = 0;
    Span line;
    for (LineCursor cursor = lines_begin(lines); lines_next(&cursor, &line);)
        count++;
    return count;
}

Span lines_skip(Span lines, size_t count)
{
    LineCursor cursor = lines_begin(lines);
    Span line;
    while (count > 0 && lines_next(&cursor, &line))
        count--;
    return (Span){cursor.next, (size_t)(cursor.end - cursor.next)};
}

Span lines_tail(Span lines, size_t size)
{
    if (lines.length <= size)
        return lines;
    const char *end = lines.bytes + lines.length, *start = end - size;
    /* The byte before tells whether `start` already begins a line. */
    Span whole = lines_skip((Span){start - 1, size + 1}, 1);
    if (whole.length > 0)
        return whole;
    if (size > MOST_CONTINUATION_BYTES)
        start = character_boundary(start, 1);
    return (Span){start, (size_t)(end - start)};
}

bool lines_ended(Span bytes)
{
    char last = bytes.bytes[bytes.length - 1];
    return last == '\n' || last == '\r';
}

size_t lines_complete_length(Span bytes)
{
    const char *rest = bytes.bytes, *end = bytes.bytes + bytes.length;
    for (const char *ending = "\n\r"; *ending; ending++) {
        const char *last = memrchr(rest, *ending, (size_t)(end - rest));
        if (last)
            rest = last + 1;
    }
    while (end - rest > LIMIT_LOG_LINE)
        rest = character_boundary(rest + LIMIT_LOG_LINE, -1);
    return (size_t)(rest - bytes.bytes);
}
