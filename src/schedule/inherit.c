#include "inherit.h"

#include <fnmatch.h>
#include <string.h>

static bool matches_any(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

static bool is_inherited(const char *name, const PoolConfig *pool, const Identity *identity)
{
    static const char *const never[] = {"NOTIFY_SOCKET", "LISTEN_*", "WATCHDOG_*"};
    static const char *const always[] = {"PATH", "HOME", "USER", "LANG", "LC_*", "TZ", "TMPDIR"};
    if (matches_any(name, never, COUNT_OF(never)))
        return false;
    /* With it every rank would wait for torchrun's agent to serve the rendezvous. */
    if (pool->gang && strcmp(name, "TORCHELASTIC_USE_AGENT_STORE") == 0)
        return false;
    const Inherit *inherit = &pool->inherit_env;
    bool other_user = identity && identity->other;
    if (inherit->kind == INHERIT_ALL || (inherit->kind == INHERIT_DEFAULT && !other_user))
        return true;
    return matches_any(name, always, COUNT_OF(always)) ||
           matches_any(name, inherit->patterns.items, (size_t)inherit->patterns.count);
}

void inherit_identity(Arena *arena, Environment *environment, const Identity *identity)
{
    if (!identity)
        return;
    environment_set(arena, environment, (Variable){.name = "HOME", .value = identity->home});
    environment_set(arena, environment, (Variable){.name = "USER", .value = identity->name});
    environment_set(arena, environment, (Variable){.name = "LOGNAME", .value = identity->name});
}

Environment inherit_environment(Arena *arena, Environment own, const PoolConfig *pool,
                                const Identity *identity)
{
    Environment inherited = {.items = ARENA_NEW(arena, Variable, (size_t)own.count),
                             .capacity = own.count};
    LIST_EACH(variable, own)
        if (is_inherited(variable->name, pool, identity))
            LIST_PUSH(arena, &inherited, *variable);
    inherit_identity(arena, &inherited, identity);
    if (pool->directory && environment_find(inherited, "PWD"))
        environment_set(arena, &inherited, (Variable){.name = "PWD", .value = pool->directory});
    return inherited;
}
