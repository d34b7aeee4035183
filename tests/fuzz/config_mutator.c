/* Changing bytes mostly breaks the JSON. Changing members gets through to the scheduler. */
#include "config/options.h"
#include "drover/base/json.h"
#include "fuzz.h"

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

static const char *const values[] = {
    "0",       "1",     "2",       "3",     "7",    "0.001",         "0.5",  "1/3",
    "1000",    "8192",  "1000000", "65535", "1B",   "1000000000000", "3G",   "64P",
    "100%",    "3650d", "auto",    "none",  "true", "false",         "pack", "cores",
    "{index}", "0,1,3", "-1",      "GPU-",  "T4",   "interleave",    "tcp",  "{gpus}",
};

typedef LIST(cJSON *) Objects;

static void collect_objects(Arena *arena, cJSON *value, Objects *objects)
{
    if (cJSON_IsObject(value))
        LIST_PUSH(arena, objects, value);
    for (cJSON *child = value ? value->child : NULL; child; child = child->next)
        collect_objects(arena, child, objects);
}

static int pick(unsigned *seed, int count)
{
    return rand_r(seed) % count;
}

/* Sets a pool's key, or changes, copies or removes a member that is there. */
static void change_object(cJSON *object, unsigned *seed)
{
    const char *value = values[pick(seed, COUNT_OF(values))];
    if (!object->child || (cJSON_HasObjectItem(object, "command") && pick(seed, 2))) {
        const char *key = pool_options.items[pick(seed, pool_options.count)].key;
        cJSON_DeleteItemFromObject(object, key);
        cJSON_AddStringToObject(object, key, value);
        return;
    }
    AUTO_JSON cJSON *member =
        cJSON_DetachItemFromArray(object, pick(seed, cJSON_GetArraySize(object)));
    if (pick(seed, 4) == 0)
        return;
    if (!cJSON_IsObject(member)) {
        cJSON_AddStringToObject(object, member->string, value);
        return;
    }
    cJSON_AddItemToObject(object, member->string, cJSON_Duplicate(member, true));
    cJSON_AddItemToObject(object, value, cJSON_Duplicate(member, true));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    Error error;
    AUTO_ARENA Arena *arena = arena_new();
    AUTO_JSON cJSON *json = json_parse((const char *)data, size, ORIGIN, &error);
    Objects objects = {0};
    collect_objects(arena, json, &objects);
    if (objects.count == 0 || pick(&seed, 8) == 0)
        return LLVMFuzzerMutate(data, size, most);
    change_object(objects.items[pick(&seed, objects.count)], &seed);
    AUTO_FREE char *changed = cJSON_PrintUnformatted(json);
    size = strnlen(changed, most);
    memcpy(data, changed, size);
    return size;
}
