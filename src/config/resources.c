/* GPUs, named resources, and the keys that change what the machine offers. */
#include <string.h>
#include <strings.h>

#include "drover/base/limits.h"
#include "source.h"
#include "types.h"

#define LARGEST_COUNT INT64_C(1000000000000)

static bool parse_nth_of_card(const char *text, GpuShare *share, Error *error)
{
    int64_t parts = 1;
    bool parsed = quantity_parse_integer(text, 1, LIMIT_WORKERS_PER_GPU, &parts, error);
    *share = GPU_WHOLE / parts;
    return parsed;
}

static bool parse_gpus(const char *text, GpuShare *share, Error *error)
{
    if (string_after(text, "1/"))
        return parse_nth_of_card(text + 2, share, error);
    /* Parsed finer and then rounded down, so that 1/17 written in decimals still fits 17 times. */
    int64_t fine = 0;
    bool parsed = quantity_parse_decimal(text, GPU_WHOLE * 1000, LIMIT_GPUS, &fine, error);
    *share = fine / 1000;
    return parsed && (fine == 0 || *share >= GPU_WHOLE / LIMIT_WORKERS_PER_GPU) &&
           (*share < GPU_WHOLE || *share % GPU_WHOLE == 0);
}

static bool read_gpus(const Source *source, void *field)
{
    const char *text = source_text(source);
    *(GpuShare *)field = CONFIG_AUTO;
    return text && (strcasecmp(text, "auto") == 0 || parse_gpus(text, field, source->error) ||
                    source_refuse(source,
                                  "\"%.60s\" is not a number of GPUs; write a whole number up to "
                                  "%d, a fraction of one card such as 0.25 or 1/3, or auto",
                                  text, LIMIT_GPUS));
}

static bool read_workers_per_gpu(const Source *source, void *field)
{
    const char *text = source_text(source);
    return text && (parse_nth_of_card(text, field, source->error) || source_blame(source));
}

/* "3" or "0-3". */
static bool mark_cards(const char *item, bool *listed, Error *error)
{
    const char *dash = strchr(item + 1, '-');
    AUTO_FREE char *start = memory_format("%.*s", dash ? (int)(dash - item) : 60, item);
    int64_t first = 0, last = 0;
    if (!quantity_parse_integer(start, 0, LIMIT_GPUS - 1, &first, error) ||
        !quantity_parse_integer(dash ? dash + 1 : item, first, LIMIT_GPUS - 1, &last, error))
        return false;
    while (first <= last)
        listed[first++] = true;
    return true;
}

static bool read_gpu_ids(const Source *source, void *field)
{
    StringList items = {0};
    bool listed[LIMIT_GPUS] = {0};
    if (!source_items(source, ", ", &items))
        return false;
    LIST_EACH(item, items)
        if (!mark_cards(*item, listed, source->error))
            return source_refuse(source, "%s; list cards by their index in nvidia-smi",
                                 source->error->message);
    for (int card = 0; card < LIMIT_GPUS; card++)
        if (listed[card])
            LIST_PUSH(source->arena, (IntList *)field, card);
    return items.count >= source->option->least ||
           source_refuse(source, "the list is empty; leave it out to allow any card");
}

/* Goes by the text, not the JSON type, so that flags and files mean the same. */
static bool read_resource(const Source *source, Resource *resource)
{
    const char *name = source->json->string, *text = source_text(source);
    if (!text || !source_check_name(source, name))
        return false;
    if (string_equal(name, "cpus") || string_equal(name, "memory") || string_equal(name, "gpus"))
        return source_refuse(source, "%s is not a named resource; it has a key of its own", name);
    *resource = (Resource){.name = arena_copy_string(source->arena, name)};
    if (string_equal(text, "true") || string_equal(text, "false")) {
        resource->kind = RESOURCE_FLAG;
        resource->count = string_equal(text, "true");
        return true;
    }
    const char *digits = text + (*text == '-');
    if (cJSON_IsNumber(source->json) || !digits[strspn(digits, "0123456789")]) {
        resource->kind = RESOURCE_COUNT;
        return quantity_parse_integer(text, 0, LARGEST_COUNT, &resource->count, source->error) ||
               source_blame(source);
    }
    resource->kind = RESOURCE_LABEL;
    resource->label = arena_copy_string(source->arena, text);
    return true;
}

static void put_resource(Arena *arena, ResourceList *resources, Resource resource)
{
    LIST_EACH(present, *resources) {
        if (string_equal(present->name, resource.name)) {
            *present = resource;
            return;
        }
    }
    LIST_PUSH(arena, resources, resource);
}

static bool read_resources(const Source *source, void *field)
{
    ResourceList *resources = field;
    if (!source_is_object(source))
        return false;
    SOURCE_EACH(member, source) {
        Resource resource = {0};
        if (!read_resource(&member, &resource))
            return false;
        put_resource(source->arena, resources, resource);
        if (resources->count > LIMIT_RESOURCES)
            return source_refuse(source, "more than the limit of %d resources", LIMIT_RESOURCES);
    }
    return true;
}

static bool read_reserved_memory(const Source *source, void *field)
{
    Config *config = field;
    const char *text = source_text(source);
    if (!text)
        return false;
    config->reserve.memory = config->reserve.memory_percent = 0;
    int length = (int)strlen(text);
    if (text[length - 1] != '%')
        return type_size.read(source, &config->reserve.memory);
    const char *number = arena_format(source->arena, "%.*s", length - 1, text);
    return quantity_parse_decimal(number, 1000, 100, &config->reserve.memory_percent,
                                  source->error) ||
           source_blame(source);
}

/* Replaces those read before, so that the flag stands in for the file's key. */
static bool read_overrides(const Source *source, void *field)
{
    Config *config = field;
    const OptionTable *members = source->option->members;
    if (!source_is_object(source))
        return false;
    config->overrides.count = 0;
    SOURCE_EACH(member, source) {
        Override override = {.key = arena_copy_string(source->arena, member.json->string)};
        if (!options_read(&member, members, &override))
            return false;
        override.gpu_ids_stated = source_member(&member, option_find(members, "gpu_ids")).json;
        if (config->overrides.count == LIMIT_LIST_ITEMS)
            return source_refuse(source, "more than the limit of %d overrides", LIMIT_LIST_ITEMS);
        LIST_PUSH(source->arena, &config->overrides, override);
    }
    return true;
}

const OptionType type_gpus = {FORM_NUMBER, "GPUS", read_gpus};
const OptionType type_workers_per_gpu = {FORM_NUMBER, "N", read_workers_per_gpu};
const OptionType type_gpu_ids = {FORM_LIST, "INDEX,...", read_gpu_ids};
const OptionType type_resources = {FORM_MAP, "NAME=VALUE", read_resources};
const OptionType type_reserved_memory = {FORM_NUMBER, "SIZE", read_reserved_memory};
const OptionType type_overrides = {FORM_MAP, "JSON", read_overrides};
