#include "drover/base/environment.h"

#include <string.h>

static Variable *find(Environment environment, const char *name)
{
    LIST_EACH(variable, environment)
        if (variable->name[0] == name[0] && strcmp(variable->name, name) == 0)
            return variable;
    return NULL;
}

const Variable *environment_find(Environment environment, const char *name)
{
    return find(environment, name);
}

const char *environment_get(Environment environment, const char *name)
{
    const Variable *variable = find(environment, name);
    return variable ? variable->value : NULL;
}

void environment_set(Arena *arena, Environment *environment, Variable variable)
{
    Variable *present = find(*environment, variable.name);
    if (present)
        *present = variable;
    else
        LIST_PUSH(arena, environment, variable);
}

Environment environment_from_entries(Arena *arena, char *const *entries)
{
    Environment environment = {0};
    for (; *entries; entries++) {
        char *name = arena_copy_string(arena, *entries);
        char *equals = strchr(name, '=');
        if (!equals)
            continue;
        *equals = '\0';
        LIST_PUSH(arena, &environment, (Variable){.name = name, .value = equals + 1});
    }
    return environment;
}
