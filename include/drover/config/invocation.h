/* The command line, and the Config that it leads to. */
#pragma once

#include <stdio.h>

#include "drover/config/config.h"

typedef enum {
    VERB_RUN,
    VERB_PLAN,
    VERB_MACHINE,
    VERB_BATCH,
    VERB_STATUS,
    VERB_TOP,
    VERB_LOGS,
    VERB_START,
    VERB_STOP,
    VERB_RESTART,
    VERB_SCALE,
    VERB_SIGNAL,
    VERB_RELOAD,
    VERB_HELP,
    VERB_VERSION,
    VERB_COUNT,
} Verb;

typedef struct {
    Arena *arena; /* holds all of this */
    Verb verb;
    bool help;           /* --help: print the verb's help and do nothing else */
    StringList operands; /* as many as the verb takes; for run and plan, the command */
    bool json, no_wait, follow;
    int lines;
    int retries;
    const char *config_path;  /* absolute; NULL when a command or a job list is given */
    const char *machine_path; /* these are NULL unless given */
    const char *journal_path;
    const char *name;
    const char *socket_path;
    struct Setting *settings; /* the flags that are config keys */
} Invocation;

/* NULL with STATUS_USAGE on bad usage. */
Invocation *invocation_parse(int argc, char **argv, Error *error);
const char *invocation_verb_name(Verb verb);
/* The first operand, or NULL. */
const char *invocation_target(const Invocation *invocation);
/* The overview for VERB_HELP, else that verb's usage and flags. */
void invocation_print_help(FILE *out, Verb verb);

/*
 * The pool "main" from the flags, or the file's pools under the top-level flags. Reads the files
 * anew at each call. NULL with STATUS_USAGE, naming the place, the cause and the fix.
 */
Config *config_load(const Invocation *invocation, Error *error);
