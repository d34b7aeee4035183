/* The tables of commands and of the flags that are not config keys. */
#pragma once

#include "drover/config/invocation.h"
#include "options.h"

typedef struct {
    const char *name;
    const char *operands; /* as usage shows them */
    int least, most;      /* how many operands */
    const char *flags;    /* the keys of its rows in `verb_options`, apart from "help" */
    bool takes_settings;  /* every config key is a flag too */
    bool takes_command;   /* its operands are a command, after -- */
    const char *help;
} VerbInfo;

extern const VerbInfo verbs[VERB_COUNT];
extern const OptionTable verb_options; /* fill an Invocation */

/* A flag, and the table that it comes from. */
typedef struct {
    const OptionTable *table;
    const Option *option;
} Flag;

typedef LIST(Flag) FlagList;

/* Every flag that the verb takes, in the order of its help. */
FlagList verb_flags(Arena *arena, Verb verb);
