#include "layers.h"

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
