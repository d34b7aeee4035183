#include "layers.h"

#include <fnmatch.h>
#include <string.h>
#include <uthash.h>

typedef struct {
    Environment variables; /* empty while it is lacking */
    UT_hash_handle hh;
} File;

/* Where a name stands in the merge. */
typedef struct {
    int merge, position;
    UT_hash_handle hh;
} Name;

typedef struct {
    Environment variables;
    bool from_file; /* its values are secret, and have no placeholders */
} Layer;

struct Layers {
    Arena *arena, *scratch;
    const Config *config;
    File *files;
    StringList lacking;
    LIST(Layer) stack;
    Name *names;
    int merges;
    Environment merged;
};

static void add_file(Layers *layers, const char *path, Environment variables)
{
    File *file = ARENA_NEW(layers->scratch, File, 1);
    file->variables = variables;
    HASH_ADD_KEYPTR(hh, layers->files, path, strlen(path), file);
}

Layers *layers_open(Arena *arena, const ScheduleInput *input)
{
    Arena *scratch = arena_new();
    Layers *layers = ARENA_NEW(scratch, Layers, 1);
    *layers = (Layers){.arena = arena, .scratch = scratch, .config = input->config};
    LIST_EACH(file, input->env_files)
        add_file(layers, file->path, file->variables);
    return layers;
}

void layers_close(Layers *layers)
{
    HASH_CLEAR(hh, layers->files);
    HASH_CLEAR(hh, layers->names);
    arena_release(layers->scratch);
}

StringList layers_lacking_files(const Layers *layers)
{
    return layers->lacking;
}

static Environment find_file(Layers *layers, const char *path, bool certain)
{
    File *file = NULL;
    HASH_FIND_STR(layers->files, path, file);
    if (file)
        return file->variables;
    if (certain) {
        add_file(layers, path, (Environment){0});
        LIST_PUSH(layers->arena, &layers->lacking, arena_copy_string(layers->arena, path));
    }
    return (Environment){0};
}

static void push_layer(Layers *layers, Environment variables, bool from_file)
{
    if (variables.count > 0)
        LIST_PUSH(layers->scratch, &layers->stack, (Layer){variables, from_file});
}

static void push_entry(Layers *layers, const EnvironmentMap *map, int index)
{
    if (map && index < map->count)
        push_layer(layers, map->items[index], false);
}

static void push_files(Layers *layers, const LayerKey *key, bool certain)
{
    bool placed = key->placeholders->values[PLACEHOLDER_THREADS] != PLACEHOLDER_UNKNOWN;
    LIST_EACH(pattern, key->pool->env_files) {
        Placeholders placeholders = *key->placeholders;
        placeholders.met_unknown = false;
        const char *path = placeholders_fill(layers->scratch, &placeholders, *pattern);
        if (placed || !placeholders.met_unknown)
            push_layer(layers, find_file(layers, path, certain), true);
    }
}

static void stack_layers(Layers *layers, const LayerKey *key, bool with_variant, bool certain)
{
    const PoolConfig *pool = key->pool;
    layers->stack.count = 0;
    push_layer(layers, layers->config->env, false);
    push_files(layers, key, certain);
    push_layer(layers, pool->env, false);
    if (with_variant)
        push_layer(layers, key->with_gpu ? pool->with_gpu.env : pool->without_gpu.env, false);
    push_entry(layers, &pool->worker_env_map, key->index);
    push_entry(layers, key->strategy_answer, key->index);
}

static const char *fill_value(Arena *arena, const Layer *layer, const Variable *variable,
                              Placeholders *placeholders)
{
    return layer->from_file ? variable->value
                            : placeholders_fill(arena, placeholders, variable->value);
}

static Mask find_mask(Layers *layers, const Usable *usable, Placeholders *placeholders)
{
    for (int i = layers->stack.count - 1; i >= 0; i--) {
        const Layer *layer = &layers->stack.items[i];
        const Variable *variable = environment_find(layer->variables, MASK_VARIABLE);
        if (variable)
            return mask_parse(layers->scratch, usable,
                              fill_value(layers->scratch, layer, variable, placeholders));
    }
    return (Mask){0};
}

Mask layers_mask(Layers *layers, const Usable *usable, LayerKey *key, bool certain)
{
    /* The variant depends on the mask, and may then bring a mask of its own. */
    stack_layers(layers, key, false, certain);
    Mask mask = find_mask(layers, usable, key->placeholders);
    if (mask.text)
        key->with_gpu = mask.cards.count > 0;
    int without_variant = layers->stack.count;
    stack_layers(layers, key, true, certain);
    return layers->stack.count > without_variant ? find_mask(layers, usable, key->placeholders)
                                                 : mask;
}

static Name *find_name(const Layers *layers, const char *text)
{
    Name *name = NULL;
    HASH_FIND_STR(layers->names, text, name);
    return name;
}

static void merge_variable(Layers *layers, Variable variable)
{
    Name *name = find_name(layers, variable.name);
    if (!name) {
        name = ARENA_NEW(layers->scratch, Name, 1);
        HASH_ADD_KEYPTR(hh, layers->names, variable.name, strlen(variable.name), name);
    }
    if (name->merge == layers->merges) {
        layers->merged.items[name->position] = variable;
        return;
    }
    name->merge = layers->merges;
    name->position = layers->merged.count;
    LIST_PUSH(layers->scratch, &layers->merged, variable);
}

Environment layers_merge(Layers *layers, const LayerKey *key)
{
    stack_layers(layers, key, true, true);
    layers->merges++;
    layers->merged.count = 0;
    LIST_EACH(layer, layers->stack)
        LIST_EACH(variable, layer->variables) {
            const char *value = fill_value(layers->arena, layer, variable, key->placeholders);
            merge_variable(layers, (Variable){variable->name, value, .secret = layer->from_file});
        }
    return layers->merged;
}

const Variable *layers_find(const Layers *layers, const char *name)
{
    const Name *found = find_name(layers, name);
    return found && found->merge == layers->merges ? &layers->merged.items[found->position] : NULL;
}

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

void layers_add_identity(Arena *arena, Environment *environment, const Identity *identity)
{
    if (!identity)
        return;
    environment_set(arena, environment, (Variable){.name = "HOME", .value = identity->home});
    environment_set(arena, environment, (Variable){.name = "USER", .value = identity->name});
    environment_set(arena, environment, (Variable){.name = "LOGNAME", .value = identity->name});
}

Environment layers_inherited(Arena *arena, Environment own, const PoolConfig *pool,
                             const Identity *identity)
{
    Environment inherited = {.items = ARENA_NEW(arena, Variable, (size_t)own.count),
                             .capacity = own.count};
    LIST_EACH(variable, own)
        if (is_inherited(variable->name, pool, identity))
            LIST_PUSH(arena, &inherited, *variable);
    layers_add_identity(arena, &inherited, identity);
    return inherited;
}
