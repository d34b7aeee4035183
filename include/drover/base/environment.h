/* Ordered sets of environment variables. */
#pragma once

#include "drover/base/list.h"

typedef struct {
    const char *name;
    const char *value;    /* NULL unsets */
    bool secret;          /* came from a dotenv file: reports mask it */
    bool counts_restarts; /* the launcher puts the worker's restart count in its place */
} Variable;

typedef LIST(Variable) Environment;

const Variable *environment_find(Environment environment, const char *name);
/* NULL if it is absent or unset. */
const char *environment_get(Environment environment, const char *name);
/* Replaces or appends. The strings are not copied. */
void environment_set(Arena *arena, Environment *environment, Variable variable);
/* A copy of NAME=VALUE entries such as `environ`. */
Environment environment_from_entries(Arena *arena, char *const *entries);
