#include "pattern.h"

#include <ctype.h>
#include <errno.h>
#include <regex.h>
#include <string.h>

#include "drover/base/limits.h"
#include "drover/base/trial.h"

/* What people write from habit, and regcomp would silently take for the letter. */
static const struct {
    char letter;
    const char *outside, *inside; /* of brackets; NULL if it cannot be said there */
} escapes[] = {
    {'d', "[0-9]", "0-9"}, {'w', "\\w", "[:alnum:]_"}, {'s', "\\s", "[:space:]"},
    {'t', "\t", "\t"},     {'D', "[^0-9]", NULL},      {'W', "\\W", NULL},
    {'S', "\\S", NULL},    {'b', "\\b", NULL},         {'B', "\\B", NULL},
};

/* Back-references are among those refused: glibc has them, but may take hours over one line. */
static bool add_escape(const Source *source, Text *out, char letter, bool in_brackets)
{
    for (size_t i = 0; i < COUNT_OF(escapes); i++) {
        const char *meaning = in_brackets ? escapes[i].inside : escapes[i].outside;
        if (escapes[i].letter == letter && meaning) {
            text_add(out, meaning);
            return true;
        }
    }
    return source_refuse(source, "POSIX regular expressions have no %s\\%c%s",
                         isdigit((unsigned char)letter) ? "back-references such as " : "", letter,
                         in_brackets ? " in brackets" : "");
}

/* The length of the next piece that passes unchanged. Keeps track of brackets. */
static size_t plain_length(const char *at, bool *in_brackets)
{
    if (*in_brackets && string_after(at, "[:") && strstr(at, ":]"))
        return (size_t)(strstr(at, ":]") + 2 - at);
    if (*in_brackets) {
        *in_brackets = *at != ']';
        return 1 + (string_after(at, "\\\\") != NULL);
    }
    *in_brackets = *at == '[';
    if (!*in_brackets)
        return 1 + (*at == '\\' && at[1]);
    size_t opening = 1 + (at[1] == '^');
    return opening + (at[opening] == ']');
}

static bool translate(const Source *source, const char *at, Text *out)
{
    for (bool in_brackets = false; *at;) {
        if (*at == '\\' && isalnum((unsigned char)at[1])) {
            if (!add_escape(source, out, at[1], in_brackets))
                return false;
            at += 2;
        } else if (!in_brackets && string_after(at, "(?:")) {
            text_add(out, "(");
            at += strlen("(?:");
        } else {
            size_t length = plain_length(at, &in_brackets);
            text_append(out, at, length);
            at += length;
        }
    }
    return true;
}

/* A placeholder is no valid repeat count, so the checks see a digit in its place. */
static void add_without_placeholders(Text *out, const char *pattern)
{
    for (const char *at = pattern; *at; at++) {
        size_t name = *at == '{' ? strspn(at + 1, "abcdefghijklmnopqrstuvwxyz_") : 0;
        if (name > 0 && at[name + 1] == '}') {
            text_add(out, "0");
            at += name + 1;
            continue;
        }
        if (*at == '\\' && at[1])
            text_append(out, at++, 1);
        text_append(out, at, 1);
    }
}

static bool compiles(const char *pattern)
{
    regex_t compiled;
    bool valid = regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) == 0;
    if (valid)
        regfree(&compiled);
    return valid;
}

static void try_compiling(const char *pattern)
{
    compiles(pattern);
}

/* glibc takes a ) that closes nothing for a letter, but the daemon puts the pattern in a group. */
static bool check_groups(const Source *source, const char *pattern)
{
    AUTO_FREE char *opened = memory_format("(%s", pattern);
    return !compiles(opened) ||
           source_refuse(source, "a ) in the pattern closes no group; write \\) for the character");
}

/* regcomp writes repeats out, so that a short pattern can take gigabytes and hours. */
static bool check_cost(const Source *source, const char *pattern)
{
    TrialResult result = strpbrk(pattern, "*+?{()\\")
                             ? trial_run(try_compiling, pattern, LIMIT_PATTERN_TIME)
                             : TRIAL_PASSED;
    if (result == TRIAL_NOT_STARTED)
        return source_refuse(source, "cannot start a process to check it: %s", strerror(errno));
    return result == TRIAL_PASSED ||
           source_refuse(source,
                         "the pattern takes longer to compile than the limit of %s; use smaller "
                         "repeat counts, and do not nest them",
                         quantity_time(LIMIT_PATTERN_TIME).text);
}

bool pattern_read(const Source *source, Probe *probe)
{
    if (strlen(probe->argument) > LIMIT_PATTERN_LENGTH)
        return source_refuse(source, "the pattern is longer than the limit of %d bytes",
                             LIMIT_PATTERN_LENGTH);
    AUTO_TEXT Text pattern = {0};
    AUTO_TEXT Text posix = {0};
    if (!translate(source, probe->argument, &posix))
        return false;
    add_without_placeholders(&pattern, text_string(&posix));
    if (!check_cost(source, text_string(&pattern)))
        return false;
    regex_t compiled;
    int fault = regcomp(&compiled, text_string(&pattern), REG_EXTENDED | REG_NOSUB);
    if (!fault) {
        regfree(&compiled);
        probe->argument = arena_copy_string(source->arena, text_string(&posix));
        return check_groups(source, text_string(&pattern));
    }
    char cause[128];
    regerror(fault, &compiled, cause, sizeof cause);
    return source_refuse(source, "\"%.80s\" is not a POSIX extended regular expression: %s",
                         probe->argument, cause);
}
