#include "source.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "drover/base/limits.h"

Source source_child(const Source *parent, const cJSON *json)
{
    Source child = *parent;
    child.parent = parent;
    child.json = json;
    return child;
}

Source source_member(const Source *parent, const Option *option)
{
    const cJSON *json = cJSON_GetObjectItemCaseSensitive(parent->json, option->key);
    Source member = source_child(parent, cJSON_IsNull(json) ? NULL : json);
    member.option = option;
    return member;
}

static int position_of(const Source *item)
{
    int position = 0;
    for (const cJSON *other = item->parent->json->child; other != item->json; other = other->next)
        position++;
    return position;
}

static void add_key_path(Text *out, const Source *source)
{
    if (!source->parent)
        return;
    add_key_path(out, source->parent);
    bool outermost = !source->parent->parent;
    const char *joint = source->origin ? "." : " ";
    if (outermost && !source->origin)
        text_add(out, option_flag(source->option).text);
    else if (source->json->string)
        text_format(out, "%s%.80s", outermost ? "" : joint, source->json->string);
    else
        text_format(out, "[%d]", position_of(source));
}

const char *source_place(const Source *source)
{
    AUTO_TEXT Text place = {0};
    if (source->origin)
        text_format(&place, "%s:%d%s", source->origin, json_line(source->json),
                    source->parent ? ": " : "");
    add_key_path(&place, source);
    return arena_copy_string(source->arena, text_string(&place));
}

bool source_blame(const Source *source)
{
    const char *place = source_place(source);
    if (*place)
        error_prefix(source->error, "%s", place);
    return false;
}

bool source_refuse(const Source *source, const char *format, ...)
{
    AUTO_TEXT Text cause = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&cause, format, arguments);
    va_end(arguments);
    error_set(source->error, STATUS_USAGE, "%s", text_string(&cause));
    return source_blame(source);
}

bool source_refuse_choice(const Source *source, const char *text)
{
    AUTO_TEXT Text choices = {0};
    option_add_choices(&choices, source->option);
    return source_refuse(source, "\"%.60s\" is not one of %s", text, text_string(&choices));
}

bool source_is_object(const Source *source)
{
    return cJSON_IsObject(source->json) ||
           source_refuse(source, "expected an object, written as {\"key\": value, ...}");
}

bool source_check_length(const Source *source)
{
    return strlen(json_text(source->json) ?: "") <= LIMIT_VALUE_LENGTH ||
           source_refuse(source, "the value is longer than the limit of %s; put it in a file",
                         quantity_size(LIMIT_VALUE_LENGTH).text);
}

const char *source_text(const Source *source)
{
    const char *text = json_text(source->json);
    if (text && text[strspn(text, " \t\r\n")])
        return source_check_length(source) ? text : NULL;
    source_refuse(source, text ? "the value is empty; give one, or leave it out"
                               : "expected one value, not an array, an object or null");
    return NULL;
}

static bool add_items(const Source *source, const char *separators, StringList *items)
{
    const char *text = source_text(source);
    if (!text)
        return false;
    char *rest = arena_copy_string(source->arena, text);
    for (char *item; (item = strtok_r(rest, separators, &rest));) {
        if (items->count == LIMIT_LIST_ITEMS)
            return source_refuse(source, "more than the limit of %d items", LIMIT_LIST_ITEMS);
        LIST_PUSH(source->arena, items, item);
    }
    return true;
}

bool source_items(const Source *source, const char *separators, StringList *items)
{
    if (!cJSON_IsArray(source->json))
        return add_items(source, separators, items);
    SOURCE_EACH(item, source)
        if (!add_items(&item, separators, items))
            return false;
    return true;
}

const char *source_path(const Source *source, const char *path)
{
    if (*path == '/')
        return arena_copy_string(source->arena, path);
    AUTO_FREE char *working = source->folder ? NULL : getcwd(NULL, 0);
    const char *folder = source->folder ? source->folder : working;
    if (!folder) {
        source_refuse(source, "cannot find the working directory (%s); give an absolute path",
                      strerror(errno));
        return NULL;
    }
    while (string_after(path, "./"))
        path += 1 + strspn(path + 1, "/");
    if (!*path || string_equal(path, "."))
        return arena_copy_string(source->arena, folder);
    return arena_format(source->arena, "%s/%s", string_equal(folder, "/") ? "" : folder, path);
}

bool source_check_name(const Source *source, const char *name)
{
    size_t length =
        strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-");
    if (!name[length] && length <= LIMIT_NAME_LENGTH && length > strspn(name, "."))
        return true;
    return source_refuse(
        source,
        "\"%.80s\" is not a name; use 1 to %d letters, digits, _ . and -, and not only dots", name,
        LIMIT_NAME_LENGTH);
}
