/* Variables given in JSON: `env`, `inherit_env` and worker env maps. */
#include "variables.h"

#include <ctype.h>
#include <string.h>

#include "drover/base/input.h"
#include "drover/base/limits.h"
#include "drover/config/environment_input.h"
#include "source.h"
#include "types.h"

size_t variable_name_length(const char *text)
{
    if (!isalpha((unsigned char)*text) && *text != '_')
        return 0;
    size_t length = 1;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("_.-", text[length])))
        length++;
    return length;
}

static bool read_environment(const Source *source, void *field)
{
    Environment *environment = field;
    if (!source_is_object(source))
        return false;
    SOURCE_EACH(member, source) {
        const char *name = member.json->string, *value = json_text(member.json);
        if (!*name || name[variable_name_length(name)])
            return source_refuse(&member, VARIABLE_NAME_RULE);
        if (!value && !cJSON_IsNull(member.json))
            return source_refuse(&member, "expected text, a number, true, false, or null to unset "
                                          "it; write a list as one string, such as \"0,1\"");
        if (strlen(name) > LIMIT_VARIABLE_NAME_LENGTH)
            return source_refuse(&member, "the name is longer than the limit of %d bytes",
                                 LIMIT_VARIABLE_NAME_LENGTH);
        if (!source_check_length(&member))
            return false;
        if (environment->count == LIMIT_VARIABLES)
            return source_refuse(source, "more than the limit of %d variables", LIMIT_VARIABLES);
        LIST_PUSH(source->arena, environment,
                  (Variable){.name = arena_copy_string(source->arena, name),
                             .value = value ? arena_copy_string(source->arena, value) : NULL});
    }
    return true;
}

static bool read_inherit(const Source *source, void *field)
{
    Inherit *inherit = field;
    StringList items = {0};
    if (!source_items(source, ", ", &items))
        return false;
    bool all = string_list_contains(items, "true");
    if (all || string_list_contains(items, "false")) {
        inherit->kind = all ? INHERIT_ALL : INHERIT_NONE;
        return items.count == 1 || source_refuse(source, "give true, false or names, not a mix");
    }
    LIST_EACH(item, items)
        if (strchr(*item, '='))
            return source_refuse(source, "expected names, without values; set values in env");
    *inherit = (Inherit){INHERIT_LISTED, items};
    return true;
}

static bool read_map_index(const Source *entry, int workers, int size, int *index)
{
    const char *key = entry->json->string;
    int64_t number = *index;
    if (key && (key[strspn(key, "0123456789")] || (key[0] == '0' && key[1]) ||
                !quantity_parse_integer(key, 0, LIMIT_WORKERS - 1, &number, entry->error)))
        return source_refuse(entry, "expected a worker's index as the key: 0, 1, 2 and so on");
    *index = (int)number;
    if (workers == CONFIG_AUTO && number >= size)
        return source_refuse(
            entry, "the keys have a gap; number them from 0 to %d, or state workers", size - 1);
    return workers == CONFIG_AUTO || number < workers ||
           source_refuse(entry, "there is no worker %d, since workers is %d and the first is 0",
                         *index, workers);
}

static bool read_map(const Source *source, int workers, EnvironmentMap *map)
{
    int size = cJSON_GetArraySize(source->json), index = 0;
    if (size == 0)
        return source_refuse(source, "expected variables for at least one worker, such as "
                                     "{\"0\": {\"NAME\": \"value\"}} or [{\"NAME\": \"value\"}]");
    if (size > LIMIT_WORKERS)
        return source_refuse(source, "more than the limit of %d workers", LIMIT_WORKERS);
    *map = (EnvironmentMap){0};
    SOURCE_EACH(entry, source) {
        if (!read_map_index(&entry, workers, size, &index))
            return false;
        while (map->count <= index)
            LIST_PUSH(source->arena, map, (Environment){0});
        if (!read_environment(&entry, &map->items[index++]))
            return false;
    }
    return true;
}

static bool parse_map(Source root, const char *text, size_t length, int workers,
                      EnvironmentMap *map)
{
    AUTO_JSON cJSON *json = json_parse(text, length, root.origin, root.error);
    root.json = json;
    return json && read_map(&root, workers, map);
}

bool environment_map_parse(Arena *arena, const char *text, size_t length, const char *origin,
                           EnvironmentMap *map, Error *error)
{
    Source root = {.origin = origin, .arena = arena, .error = error};
    return parse_map(root, text, length, CONFIG_AUTO, map);
}

static bool read_environment_map(const Source *source, void *field)
{
    PoolConfig *pool = field;
    if (!cJSON_IsString(source->json))
        return read_map(source, pool->workers, &pool->worker_env_map);
    const char *text = json_text(source->json);
    Source root = {.origin = source_place(source), .arena = source->arena, .error = source->error};
    if (*text != '@')
        return parse_map(root, text, strlen(text), pool->workers, &pool->worker_env_map);
    AUTO_TEXT Text content = {0};
    if (!(root.origin = source_path(source, text + 1)))
        return false;
    if (!input_read(root.origin, LIMIT_FILE_SIZE, &content, source->error))
        return source_blame(source);
    return parse_map(root, content.bytes, content.length, pool->workers, &pool->worker_env_map);
}

const OptionType type_environment = {FORM_MAP, "NAME=VALUE", read_environment};
const OptionType type_inherit = {FORM_LIST, "NAME,...", read_inherit};
const OptionType type_environment_map = {FORM_JSON, "JSON|@FILE", read_environment_map};
