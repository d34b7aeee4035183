#include "drover/config/journal_format.h"

#include <limits.h>
#include <string.h>

#include "drover/base/input.h"

#define SIGNATURE "drover journal "

void journal_write_record(Text *out, const char *text, int occurrence)
{
    text_format(out, "%d\t%s\n", occurrence, text);
}

/* A job's text has no blanks at its end, so any that stand there are an editor's. */
static const char *trim_end(const char *line, const char *end)
{
    while (end > line && (end[-1] == ' ' || end[-1] == '\t' || end[-1] == '\r'))
        end--;
    return end;
}

/* A crash of the machine can leave zeros in place of a record, which is then no record. */
static void visit_line(const char *line, const char *end, JournalVisitor *visit, void *context)
{
    int64_t occurrence = 0;
    for (; line < end && *line >= '0' && *line <= '9' && occurrence < INT_MAX / 10; line++)
        occurrence = occurrence * 10 + (*line - '0');
    end = trim_end(line, end);
    if (occurrence > 0 && line < end && *line == '\t' && !memchr(line, '\0', (size_t)(end - line)))
        visit(context, line + 1, (size_t)(end - line - 1), (int)occurrence);
}

static bool begins_as(const char *text, size_t length, const char *start)
{
    return memcmp(text, start, length < strlen(start) ? length : strlen(start)) == 0;
}

bool journal_parse(const char *text, size_t length, JournalVisitor *visit, void *context,
                   size_t *sound, Error *error)
{
    const char *start = text, *end = text + length;
    text += input_bom_length(text, length);
    length = (size_t)(end - text);
    if (!begins_as(text, length, SIGNATURE))
        return error_set(error, STATUS_USAGE,
                         "this is not a drover journal; name a new file, or one that a batch made");
    const char *header_end = memchr(text, '\n', length);
    size_t header = (size_t)(trim_end(text, header_end ?: end) - text);
    if (!begins_as(text, header, JOURNAL_HEADER) ||
        (header_end && header != strlen(JOURNAL_HEADER) - 1))
        return error_set(error, STATUS_USAGE,
                         "this journal is of a later version, or its lines end in CR; use the "
                         "drover that wrote it, or save it with LF");
    *sound = 0;
    for (const char *stop; (stop = memchr(text, '\n', (size_t)(end - text))); text = stop + 1) {
        visit_line(text, stop, visit, context);
        *sound = (size_t)(stop + 1 - start);
    }
    return true;
}
