#include "drover/base/shell.h"

#include <ctype.h>
#include <string.h>

#include "drover/base/text.h"

/* Words that only the shell understands, so that `exec WORD` would not find them. */
static const char *const shell_words[] = {
    "!",       "{",        "[[",    ".",      ":",        "alias",  "break", "case",    "cd",
    "command", "continue", "eval",  "exec",   "exit",     "export", "for",   "getopts", "hash",
    "if",      "kill",     "local", "read",   "readonly", "return", "set",   "shift",   "source",
    "times",   "trap",     "type",  "ulimit", "umask",    "unset",  "until", "wait",    "while",
};

/* The shell does these itself, although there are programs of the same name. */
static const char *const builtins[] = {"[", "echo", "false", "printf", "pwd", "test", "true"};

static const char blanks[] = " \t\r\n";

static const char *skip_piece(const char *at);

/* `at` is inside a quotation or substitution; returns what follows its closing character. */
static const char *skip_until(const char *at, char closing)
{
    while (*at && *at != closing) {
        bool literal =
            closing == '\'' || (closing == '"' && *at == '\'') || (closing == '`' && *at != '\\');
        at = literal ? at + 1 : skip_piece(at);
    }
    return *at ? at + 1 : at;
}

/* Passes one character, escape, quotation or substitution. */
static const char *skip_piece(const char *at)
{
    if (at[0] == '\\' && at[1])
        return at + 2;
    if (at[0] == '\'' || at[0] == '"' || at[0] == '`')
        return skip_until(at + 1, at[0]);
    if (at[0] != '$' || (at[1] != '(' && at[1] != '{'))
        return at + 1;
    char opening = at[1], closing = opening == '(' ? ')' : '}';
    int depth = 1;
    for (at += 2; *at && depth > 0; at++)
        depth += (*at == opening) - (*at == closing);
    return at;
}

static const char *skip_word(const char *at)
{
    while (*at && !strchr(blanks, *at))
        at = skip_piece(at);
    return at;
}

static bool is_assignment(const char *word)
{
    const char *at = word;
    while (*at == '_' || isalpha((unsigned char)*at) || (at > word && isdigit((unsigned char)*at)))
        at++;
    return at > word && *at == '=';
}

/* Where the command's name stands, after any NAME=VALUE words. */
static const char *command_name(const char *line)
{
    line += strspn(line, blanks);
    while (is_assignment(line)) {
        line = skip_word(line);
        line += strspn(line, blanks);
    }
    return line;
}

static bool has_operator(const char *line)
{
    const char *end = line + strlen(line);
    while (end > line && strchr(blanks, end[-1]))
        end--;
    char previous = ' ';
    for (const char *at = line + strspn(line, blanks); *at; at = skip_piece(at)) {
        if (*at == '#' && strchr(blanks, previous))
            at = strchrnul(at, '\n');
        if (at >= end)
            return false;
        bool redirection = *at == '&' && (previous == '>' || previous == '<');
        if (strchr(";&|()\n", *at) && !redirection)
            return true;
        previous = *at;
    }
    return false;
}

static bool is_among(const char *name, const char *const *words, size_t count)
{
    size_t length = (size_t)(skip_word(name) - name);
    for (size_t i = 0; i < count; i++)
        if (strlen(words[i]) == length && strncmp(name, words[i], length) == 0)
            return true;
    return false;
}

bool shell_is_simple(const char *line)
{
    const char *name = command_name(line);
    return *name && !strchr("#<>", *name) && !is_among(name, shell_words, COUNT_OF(shell_words)) &&
           !has_operator(line);
}

static StringList under_shell(Arena *arena, const char *line)
{
    const char **words = ARENA_NEW(arena, const char *, 3);
    words[0] = "/bin/sh";
    words[1] = "-c";
    words[2] = line;
    return (StringList){.items = words, .count = 3};
}

StringList shell_shortcut(Arena *arena, const char *line)
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789 _./,:@%+=-";
    StringList words = {0};
    if (!shell_is_simple(line))
        return words;
    if (is_among(command_name(line), builtins, COUNT_OF(builtins)))
        return under_shell(arena, line);
    if (command_name(line) != line || line[strspn(line, plain)])
        return words;
    char *rest = arena_copy_string(arena, line);
    for (char *word; (word = strtok_r(rest, " ", &rest));)
        LIST_PUSH(arena, &words, word);
    return words;
}

StringList shell_command(Arena *arena, const char *line)
{
    if (shell_is_simple(line)) {
        const char *name = command_name(line);
        line = arena_format(arena, "%.*sexec %s", (int)(name - line), line, name);
    }
    return under_shell(arena, line);
}
