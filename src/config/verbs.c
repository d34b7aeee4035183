#include "verbs.h"

#include <limits.h>
#include <string.h>

#include "types.h"

#define FIELD(name) offsetof(Invocation, name)
#define INSTANCE "name socket "
#define CHANGE "json no_wait " INSTANCE

const VerbInfo verbs[VERB_COUNT] = {
    [VERB_RUN] = {"run", "[-- COMMAND...]", 0, INT_MAX, "config " INSTANCE, true, true,
                  "run one pool of COMMAND, or the pools of a file, in the foreground"},
    [VERB_PLAN] = {"plan", "[-- COMMAND...]", 0, INT_MAX, "config machine json " INSTANCE, true,
                   true, "check a pool or a file, and show what run would do and why"},
    [VERB_MACHINE] = {"machine", "", 0, 0, "machine json ", false, false,
                      "show the CPUs, memory and GPUs that can be used"},
    [VERB_BATCH] = {"batch", "FILE|-", 1, 1, "retries journal json " INSTANCE, true, false,
                    "run a list of jobs on the slots of one pool"},
    [VERB_STATUS] = {"status", "[TARGET]", 0, 1, "json " INSTANCE, false, false,
                     "show the state of each worker"},
    [VERB_TOP] = {"top", "", 0, 0, "json " INSTANCE, false, false,
                  "status, redrawn, with CPU, memory and GPU use"},
    [VERB_LOGS] = {"logs", "[TARGET]", 0, 1, "follow lines json " INSTANCE, false, false,
                   "show what workers wrote"},
    [VERB_START] = {"start", "TARGET", 1, 1, CHANGE, false, false,
                    "start stopped or failed workers"},
    [VERB_STOP] = {"stop", "TARGET", 1, 1, CHANGE, false, false, "stop workers"},
    [VERB_RESTART] = {"restart", "TARGET", 1, 1, CHANGE, false, false,
                      "replace workers, one at a time"},
    [VERB_SCALE] = {"scale", "POOL N|auto", 2, 2, CHANGE, false, false,
                    "change the number of a pool's workers"},
    [VERB_SIGNAL] = {"signal", "SIGNAL TARGET", 2, 2, CHANGE, false, false,
                     "send workers a signal"},
    [VERB_RELOAD] = {"reload", "", 0, 0, CHANGE, false, false,
                     "read the config file again, and roll to its plan"},
    [VERB_HELP] = {"help", "[COMMAND]", 0, 1, "", false, false, "show this, or a command's flags"},
    [VERB_VERSION] = {"version", "", 0, 0, "", false, false, "show drover's version"},
};

static const Option rows[] = {
    {OPTION("config", path, FIELD(config_path), NULL,
            "the config file; without a command, " DROVER_CONFIG_PATH),
     .letter = 'c'},
    {OPTION("machine", file, FIELD(machine_path), NULL,
            "a described machine (JSON or lstopo XML) in place of this one")},
    {OPTION("retries", integer, FIELD(retries), "0", "how often to run a failed job again"),
     .most = INT_MAX},
    {OPTION("journal", file, FIELD(journal_path), NULL,
            "record finished jobs here, and skip those it lists")},
    {OPTION("follow", switch, FIELD(follow), NULL, "keep showing new lines"), .letter = 'f'},
    {OPTION("lines", integer, FIELD(lines), "100", "how many past lines to show"), .letter = 'n',
     .most = INT_MAX},
    {OPTION("json", switch, FIELD(json), NULL, "report in JSON")},
    {OPTION("no_wait", switch, FIELD(no_wait), NULL, "return without waiting for the outcome")},
    {OPTION("name", name, FIELD(name), NULL,
            "the instance; it is named after its config file, or run-PID")},
    {OPTION("socket", file, FIELD(socket_path), NULL,
            "the control socket; else $DROVER_SOCKET, or NAME.sock in the runtime folder")},
    {OPTION("help", switch, FIELD(help), NULL, "show this help"), .letter = 'h'},
};

const OptionTable verb_options = {rows, COUNT_OF(rows)};

static void add_settings(Arena *arena, FlagList *flags, const OptionTable *table)
{
    LIST_EACH(option, *table)
        if (!option->file_only)
            LIST_PUSH(arena, flags, (Flag){table, option});
}

FlagList verb_flags(Arena *arena, Verb verb)
{
    FlagList flags = {0};
    LIST_EACH(option, verb_options)
        if (strstr(verbs[verb].flags, option->key) || string_equal(option->key, "help"))
            LIST_PUSH(arena, &flags, (Flag){&verb_options, option});
    if (verbs[verb].takes_settings) {
        add_settings(arena, &flags, &pool_options);
        add_settings(arena, &flags, &top_options);
    }
    return flags;
}

const char *invocation_verb_name(Verb verb)
{
    return verbs[verb].name;
}
