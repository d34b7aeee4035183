/* Reads an object by the table of its keys. */
#include <stdio.h>
#include <string.h>

#include "nearest.h"
#include "source.h"
#include "types.h"

const Option *option_find(const OptionTable *table, const char *key)
{
    LIST_EACH(option, *table)
        if (string_equal(option->key, key))
            return option;
    return NULL;
}

Label option_flag(const Option *option)
{
    Label flag;
    snprintf(flag.text, sizeof flag.text, "--%s", option->flag ? option->flag : option->key);
    for (char *at = flag.text; (at = strchr(at, '_'));)
        *at = '-';
    return flag;
}

void option_add_choices(Text *out, const Option *option)
{
    for (int i = 0; option->choices[i]; i++)
        text_format(out, "%s%s", i > 0 ? ", " : "", option->choices[i]);
}

bool option_read_text(const Source *parent, const Option *option, const char *text, void *target)
{
    cJSON json = {.type = cJSON_String, .string = (char *)option->key, .valuestring = (char *)text};
    Source source = source_child(parent, &json);
    source.option = option;
    return option->type->read(&source, (char *)target + option->offset);
}

void options_preset(const Source *source, const OptionTable *table, void *target)
{
    LIST_EACH(option, *table) {
        if (option->type == &type_section)
            options_preset(source, option->members, (char *)target + option->offset);
        else if (option->preset)
            option_read_text(source, option, option->preset, target);
    }
}

static bool refuse_unknown_key(const Source *member, const OptionTable *table)
{
    const char *key = member->json->string;
    Nearest nearest = {.typed = key};
    LIST_EACH(option, *table)
        nearest_offer(&nearest, option->key);
    const char *hint = "";
    if (table == &top_options && option_find(&pool_options, key))
        hint = " (this one belongs in a pool, under \"pools\")";
    else if (table == &pool_options && option_find(&top_options, key))
        hint = " (this one belongs at the top level)";
    return source_refuse(member, "unknown key%s; the nearest valid key is \"%s\"", hint,
                         nearest.best);
}

bool options_read(const Source *source, const OptionTable *table, void *target)
{
    if (!source_is_object(source))
        return false;
    SOURCE_EACH(member, source)
        if (!option_find(table, member.json->string))
            return refuse_unknown_key(&member, table);
    LIST_EACH(option, *table) {
        Source member = source_member(source, option);
        if (member.json && option->type->read &&
            !option->type->read(&member, (char *)target + option->offset))
            return false;
    }
    return true;
}

static bool read_section(const Source *source, void *field)
{
    return options_read(source, source->option->members, field);
}

const OptionType type_section = {FORM_MAP, "KEY=VALUE", read_section};
