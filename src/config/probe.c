/* `ready` and `health`. The option's choices say which probes each of them takes. */
#include <errno.h>
#include <regex.h>
#include <string.h>

#include "drover/base/limits.h"
#include "drover/base/trial.h"
#include "source.h"
#include "types.h"

static bool read_delay(const Source *source, Probe *probe)
{
    return quantity_parse_time(probe->argument, &probe->delay, source->error) ||
           source_blame(source);
}

/* A placeholder is no valid repeat count, so the check sees a digit in its place. Returns what is
 * wrong with an escape, or NULL. */
static const char *add_without_placeholders(Text *out, const char *pattern)
{
    for (const char *at = pattern; *at; at++) {
        size_t name = *at == '{' ? strspn(at + 1, "abcdefghijklmnopqrstuvwxyz_") : 0;
        if (name > 0 && at[name + 1] == '}') {
            text_add(out, "0");
            at += name + 1;
            continue;
        }
        /* regcomp would silently take this for the letter. */
        if (string_after(at, "\\d") || string_after(at, "\\D"))
            return "POSIX regular expressions have no \\d; write [0-9]";
        /* glibc has these, but may take hours over one line. */
        if (*at == '\\' && at[1] >= '1' && at[1] <= '9')
            return "POSIX extended regular expressions have no back-references such as \\1";
        if (*at == '\\' && at[1])
            text_append(out, at++, 1);
        text_append(out, at, 1);
    }
    return NULL;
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

static bool read_pattern(const Source *source, Probe *probe)
{
    if (strlen(probe->argument) > LIMIT_PATTERN_LENGTH)
        return source_refuse(source, "the pattern is longer than the limit of %d bytes",
                             LIMIT_PATTERN_LENGTH);
    AUTO_TEXT Text pattern = {0};
    const char *bad_escape = add_without_placeholders(&pattern, probe->argument);
    if (bad_escape)
        return source_refuse(source, "%s", bad_escape);
    if (!check_cost(source, text_string(&pattern)))
        return false;
    regex_t compiled;
    int fault = regcomp(&compiled, text_string(&pattern), REG_EXTENDED | REG_NOSUB);
    if (!fault) {
        regfree(&compiled);
        return check_groups(source, text_string(&pattern));
    }
    char cause[128];
    regerror(fault, &compiled, cause, sizeof cause);
    return source_refuse(source, "\"%.80s\" is not a POSIX extended regular expression: %s",
                         probe->argument, cause);
}

static bool read_file_path(const Source *source, Probe *probe)
{
    return (probe->argument = source_path(source, probe->argument));
}

static bool read_request_path(const Source *source, Probe *probe)
{
    const char *path = probe->argument;
    return (path[0] == '/' && path[1] != '/' && !strpbrk(path, " \t\r\n")) ||
           source_refuse(source, "expected a path without host or spaces, such as http:/health; "
                                 "the request goes to the worker's own port");
}

static const struct {
    const char *name; /* ends in a colon if it takes an argument */
    bool (*read_argument)(const Source *source, Probe *probe);
} probes[] = {
    [PROBE_NONE] = {"none", NULL},         [PROBE_AFTER] = {"after:", read_delay},
    [PROBE_NOTIFY] = {"notify", NULL},     [PROBE_LOG] = {"log:", read_pattern},
    [PROBE_WATCHDOG] = {"watchdog", NULL}, [PROBE_FILE] = {"file:", read_file_path},
    [PROBE_TCP] = {"tcp", NULL},           [PROBE_HTTP] = {"http:", read_request_path},
    [PROBE_EXEC] = {"exec:", NULL},
};

static bool is_offered(const Option *option, const char *name)
{
    for (const char *const *choice = option->choices; *choice; choice++)
        if (string_after(*choice, name))
            return true;
    return false;
}

static bool read_probe(const Source *source, void *field)
{
    Probe *probe = field;
    const char *text = source_text(source);
    if (!text)
        return false;
    for (size_t kind = 0; kind < COUNT_OF(probes); kind++) {
        const char *name = probes[kind].name, *argument = string_after(text, name);
        bool takes_argument = strchr(name, ':');
        if (!argument || takes_argument != (argument[strspn(argument, " ")] != '\0') ||
            !is_offered(source->option, name))
            continue;
        *probe = (Probe){.kind = (ProbeKind)kind};
        if (takes_argument)
            probe->argument = arena_copy_string(source->arena, argument);
        return !probes[kind].read_argument || probes[kind].read_argument(source, probe);
    }
    return source_refuse_choice(source, text);
}

const OptionType type_probe = {FORM_TEXT, "PROBE", read_probe};
