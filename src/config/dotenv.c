/* Dotenv files. They hold secrets, so no message quotes any part of them. */
#include <string.h>

#include "drover/base/input.h"
#include "drover/base/limits.h"
#include "drover/config/environment_input.h"
#include "variables.h"

typedef struct {
    const char *at;
    int line;
    Text value;
    const char *fault; /* why the last step failed */
} Cursor;

static bool is_space(char character)
{
    return character == ' ' || character == '\t';
}

static void skip_spaces(Cursor *cursor)
{
    cursor->at += strspn(cursor->at, " \t");
}

/* Steps over spaces, a comment and the line's end; false if something else comes first. */
static bool finish_line(Cursor *cursor)
{
    skip_spaces(cursor);
    if (*cursor->at && !strchr("#\n", *cursor->at))
        return false;
    cursor->at = strchrnul(cursor->at, '\n');
    cursor->at += *cursor->at == '\n';
    cursor->line++;
    return true;
}

/* What the backslash at the cursor and the next character stand for; NUL if for themselves. */
static char unescape(const Cursor *cursor)
{
    static const char written[] = "nrt\"\\$`", meant[] = "\n\r\t\"\\$`";
    return meant[strchrnul(written, cursor->at[1]) - written];
}

static bool scan_quoted(Cursor *cursor)
{
    char quote = *cursor->at++;
    int lines = 0;
    for (; *cursor->at != quote; cursor->at++) {
        char character = *cursor->at;
        if (!character) {
            cursor->fault = "the quote that opens this value is never closed";
            return false;
        }
        lines += character == '\n';
        if (quote == '"' && character == '\\' && unescape(cursor)) {
            character = unescape(cursor);
            cursor->at++;
        }
        text_append(&cursor->value, &character, 1);
    }
    cursor->at++;
    cursor->line += lines;
    cursor->fault = "there is more after the closing quote; quote the whole value";
    return finish_line(cursor);
}

/* A # starts a comment only after a space, so that it can be part of a password or a URL. */
static bool scan_bare(Cursor *cursor)
{
    const char *start = cursor->at, *end = start;
    for (; *cursor->at && *cursor->at != '\n'; cursor->at++) {
        if (*cursor->at == '#' && is_space(cursor->at[-1]))
            break;
        if (!is_space(*cursor->at))
            end = cursor->at + 1;
    }
    text_append(&cursor->value, start, (size_t)(end - start));
    return finish_line(cursor);
}

static bool is_within(Cursor *cursor, Arena *arena, size_t amount, int limit, const char *what)
{
    if (amount > (size_t)limit)
        cursor->fault = arena_format(arena, "more than the limit of %d %s", limit, what);
    return amount <= (size_t)limit;
}

static bool scan_assignment(Cursor *cursor, Arena *arena, Environment *environment)
{
    const char *exported = string_after(cursor->at, "export");
    if (exported && is_space(*exported) && exported[strspn(exported, " \t")] != '=')
        cursor->at = exported;
    skip_spaces(cursor);
    size_t length = variable_name_length(cursor->at);
    Variable variable = {.name = arena_copy_bytes(arena, cursor->at, length), .secret = true};
    cursor->at += length;
    skip_spaces(cursor);
    cursor->fault = "expected NAME=VALUE; " VARIABLE_NAME_RULE;
    if (length == 0 || *cursor->at++ != '=' ||
        !is_within(cursor, arena, length, LIMIT_VARIABLE_NAME_LENGTH, "bytes in a name"))
        return false;
    skip_spaces(cursor);
    text_truncate(&cursor->value, 0);
    int line = cursor->line;
    if (!(*cursor->at == '"' || *cursor->at == '\'' ? scan_quoted(cursor) : scan_bare(cursor)))
        return false;
    if (!is_within(cursor, arena, cursor->value.length, LIMIT_VALUE_LENGTH, "bytes in a value")) {
        cursor->line = line;
        return false;
    }
    variable.value = arena_copy_string(arena, text_string(&cursor->value));
    environment_set(arena, environment, variable);
    return true;
}

static char *copy_with_plain_line_ends(const char *text, size_t length)
{
    char *copy = memory_allocate(length + 1, 1), *end = copy;
    for (size_t i = 0; i < length; i++) {
        if (text[i] != '\r')
            *end++ = text[i];
        else if (i + 1 == length || text[i + 1] != '\n')
            *end++ = '\n';
    }
    return copy;
}

static bool scan_lines(Cursor *cursor, Arena *arena, Environment *environment)
{
    for (size_t assignments = 0; *cursor->at;) {
        if (finish_line(cursor))
            continue;
        if (!is_within(cursor, arena, ++assignments, LIMIT_VARIABLES, "variables") ||
            !scan_assignment(cursor, arena, environment))
            return false;
    }
    return true;
}

bool dotenv_parse(Arena *arena, const char *text, size_t length, const char *origin,
                  Environment *environment, Error *error)
{
    if (!input_accept(&text, &length, origin, error))
        return false;
    AUTO_FREE char *lines = copy_with_plain_line_ends(text, length);
    Cursor cursor = {.at = lines, .line = 1};
    bool parsed = scan_lines(&cursor, arena, environment);
    text_free(&cursor.value);
    return parsed || error_set(error, STATUS_USAGE, "%s:%d: %s", origin, cursor.line, cursor.fault);
}
