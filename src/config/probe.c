/* `ready` and `health`. The option's choices say which probes each of them takes. */
#include <string.h>

#include "pattern.h"
#include "source.h"
#include "types.h"

static bool read_delay(const Source *source, Probe *probe)
{
    return quantity_parse_time(probe->argument, &probe->delay, source->error) ||
           source_blame(source);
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
    [PROBE_NOTIFY] = {"notify", NULL},     [PROBE_LOG] = {"log:", pattern_read},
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
