/* From an invocation to a Config: the file and its conf.d, or the pool flags; then the others. */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "drover/base/input.h"
#include "drover/base/limits.h"
#include "pool.h"
#include "relations.h"
#include "settings.h"

typedef struct {
    Config *config;
    PoolPlaces places[LIMIT_POOLS];
    int workers;  /* stated so far */
    Source flags; /* the root of all that comes from the command line */
} Loader;

static bool add_pool(Loader *loader, const Source *source, const char *name, bool needs_command)
{
    Config *config = loader->config;
    if (config->pools.count == LIMIT_POOLS)
        return source_refuse(source, "more than the limit of %d pools", LIMIT_POOLS);
    const PoolConfig *namesake = config_pool(config, name);
    if (namesake)
        return source_refuse(source, "there is a pool of this name already (%s); rename one",
                             loader->places[namesake - config->pools.items].pool);
    PoolConfig pool;
    if (!source_check_name(source, name) || !pool_config_read(source, needs_command, &pool))
        return false;
    loader->workers += pool_config_stated_workers(&pool);
    if (loader->workers > LIMIT_WORKERS)
        return source_refuse(source, "more than the limit of %d workers in all", LIMIT_WORKERS);
    pool.name = arena_copy_string(config->arena, name);
    loader->places[config->pools.count] =
        (PoolPlaces){source_place(source), pool_config_place(source, "after"),
                     pool_config_place(source, "listen")};
    LIST_PUSH(config->arena, &config->pools, pool);
    return true;
}

static bool read_pools(Loader *loader, const Source *root)
{
    Source pools = source_member(root, option_find(&top_options, "pools"));
    if (!pools.json)
        return true;
    if (!source_is_object(&pools))
        return false;
    SOURCE_EACH(pool, &pools)
        if (!add_pool(loader, &pool, pool.json->string, true))
            return false;
    return true;
}

static bool check_only_pools(const Source *root)
{
    if (!source_is_object(root))
        return false;
    SOURCE_EACH(member, root) {
        const Option *option = option_find(&top_options, member.json->string);
        if (!option || option->type->read)
            return source_refuse(&member, "a file in conf.d can only add pools; write it as "
                                          "{\"pools\": {\"NAME\": {...}}}");
    }
    return true;
}

/* A pipe has no folder, so its paths start from the working directory. */
static const char *folder_of(Arena *arena, const char *path)
{
    if (string_equal(path, "/dev/stdin") || string_after(path, "/dev/fd/") ||
        string_after(path, "/proc/self/fd/"))
        return NULL;
    return dirname(arena_copy_string(arena, path));
}

static bool read_file(Loader *loader, const char *path)
{
    Config *config = loader->config;
    Source root = loader->flags;
    AUTO_TEXT Text text = {0};
    if (!input_read(path, LIMIT_FILE_SIZE, &text, root.error))
        return false;
    AUTO_JSON cJSON *json = json_parse(text.bytes, text.length, path, root.error);
    root.json = json;
    root.origin = path;
    root.folder = folder_of(config->arena, path);
    return json &&
           (path == config->path ? options_read(&root, &top_options, config)
                                 : check_only_pools(&root)) &&
           read_pools(loader, &root);
}

static int is_addition(const struct dirent *entry)
{
    return fnmatch("*.json", entry->d_name, FNM_PERIOD) == 0;
}

static int compare_entries(const struct dirent **left, const struct dirent **right)
{
    return strcmp((*left)->d_name, (*right)->d_name);
}

static bool read_additions(Loader *loader)
{
    const Config *config = loader->config;
    const char *slash = strrchr(config->path, '/');
    if (!string_equal(slash, strrchr(DROVER_CONFIG_PATH, '/')))
        return true;
    AUTO_FREE char *folder =
        memory_format("%.*s/conf.d", (int)(slash - config->path), config->path);
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, is_addition, compare_entries);
    if (count < 0)
        return errno == ENOENT || source_refuse(&loader->flags, "cannot read the folder %s: %s",
                                                folder, strerror(errno));
    bool fine = true;
    for (int i = 0; i < count; i++) {
        fine = fine &&
               read_file(loader, arena_format(config->arena, "%s/%s", folder, entries[i]->d_name));
        free(entries[i]);
    }
    return fine;
}

static bool read_files(Loader *loader, const char *path)
{
    Config *config = loader->config;
    config->path = arena_copy_string(config->arena, path);
    if (!read_file(loader, config->path)) {
        if (string_equal(path, DROVER_CONFIG_PATH) && access(path, F_OK) != 0)
            source_refuse(&loader->flags, "%s; give --config FILE, or a command after --",
                          loader->flags.error->message);
        return false;
    }
    return read_additions(loader) &&
           (config->pools.count > 0 ||
            source_refuse(&loader->flags,
                          "%s has no pools; add {\"pools\": {\"NAME\": {\"command\": \"...\"}}}",
                          path));
}

static bool read_pool_flags(Loader *loader, const Invocation *invocation)
{
    AUTO_JSON cJSON *json = cJSON_CreateObject();
    Source root = loader->flags;
    root.json = json;
    bool runs_jobs = invocation->verb == VERB_BATCH;
    StringList words = invocation->operands;
    if (!runs_jobs && words.count > 0)
        cJSON_AddItemToObject(json, "command", cJSON_CreateStringArray(words.items, words.count));
    return settings_to_json(&root, invocation->settings, &pool_options, json) &&
           add_pool(loader, &root, "main", !runs_jobs);
}

static bool read_top_flags(Loader *loader, const Invocation *invocation)
{
    AUTO_JSON cJSON *json = cJSON_CreateObject();
    Source root = loader->flags;
    root.json = json;
    return settings_to_json(&root, invocation->settings, &top_options, json) &&
           options_read(&root, &top_options, loader->config);
}

Config *config_load(const Invocation *invocation, Error *error)
{
    AUTO_ARENA Arena *arena = arena_new();
    Config *config = ARENA_NEW(arena, Config, 1);
    config->arena = arena;
    Loader loader = {.config = config, .flags = {.arena = arena, .error = error}};
    options_preset(&loader.flags, &top_options, config);
    bool has_pools = invocation->config_path ? read_files(&loader, invocation->config_path)
                                             : read_pool_flags(&loader, invocation);
    if (!has_pools || !read_top_flags(&loader, invocation) ||
        !relations_check(config, loader.places, error))
        return NULL;
    arena_retain(arena);
    return config;
}
