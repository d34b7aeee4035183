#include "settings.h"

#include <string.h>

#include "types.h"

static void put(cJSON *object, const char *key, cJSON *value)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, key);
    if (!cJSON_AddItemToObject(object, key, value))
        memory_exhausted();
}

static cJSON *container(cJSON *object, const char *key, cJSON *(*create)(void))
{
    cJSON *present = cJSON_GetObjectItemCaseSensitive(object, key);
    if (!cJSON_IsObject(present) && !cJSON_IsArray(present))
        put(object, key, present = create());
    return present;
}

static bool add_members(const Source *flags, const Setting *setting, cJSON *map)
{
    AUTO_JSON cJSON *json = json_parse(setting->text, strlen(setting->text),
                                       option_flag(setting->option).text, flags->error);
    if (!json)
        return false;
    for (const cJSON *member = json->child; member; member = member->next)
        put(map, member->string, cJSON_Duplicate(member, true));
    return true;
}

static bool add_to_map(const Source *flags, const Setting *setting, cJSON *map)
{
    if (setting->text[strspn(setting->text, " \t\r\n")] == '{')
        return add_members(flags, setting, map);
    char *value = arena_copy_string(flags->arena, setting->text);
    char *name = strsep(&value, "=");
    if (!value)
        return error_set(flags->error, STATUS_USAGE, "%s: expected %s, but found \"%.60s\"",
                         option_flag(setting->option).text, setting->option->type->placeholder,
                         name);
    /* A section may hold a map of its own: env.NAME=VALUE. */
    if (setting->option->type == &type_section && strchr(name, '.'))
        map = container(map, strsep(&name, "."), cJSON_CreateObject);
    put(map, name, cJSON_CreateString(value));
    return true;
}

bool settings_to_json(const Source *flags, const Setting *settings, const OptionTable *table,
                      cJSON *object)
{
    for (const Setting *setting = settings; setting; setting = setting->next) {
        if (setting->table != table)
            continue;
        const char *key = setting->option->key;
        Form form = setting->option->type->form;
        if (form == FORM_LIST)
            cJSON_AddItemToArray(container(object, key, cJSON_CreateArray),
                                 cJSON_CreateString(setting->text));
        else if (form != FORM_MAP)
            put(object, key, cJSON_CreateString(setting->text));
        else if (!add_to_map(flags, setting, container(object, key, cJSON_CreateObject)))
            return false;
    }
    return true;
}
