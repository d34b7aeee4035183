/* The config's JSON Schema. It checks keys and shapes; `drover plan` checks the values. */
#include "describe.h"
#include "drover/base/json.h"
#include "types.h"

/* A null stands for a key that is left out, and any value may be written as a string. */
static const char *const form_types[] = {
    [FORM_TEXT] = "[\"string\", \"number\", \"null\"]",
    [FORM_NUMBER] = "[\"string\", \"number\", \"null\"]",
    [FORM_SWITCH] = "[\"boolean\", \"string\", \"null\"]",
    [FORM_COMMAND] = "[\"string\", \"array\", \"null\"]",
    [FORM_PATH] = "[\"string\", \"null\"]",
    [FORM_LIST] = "[\"array\", \"string\", \"number\", \"boolean\", \"null\"]",
    [FORM_MAP] = "[\"object\", \"null\"]",
    [FORM_JSON] = "[\"object\", \"array\", \"string\", \"null\"]",
};

static void add_members(cJSON *schema, const OptionTable *table);

static void add_choices(cJSON *schema, const Option *option)
{
    bool closed = option->type == &type_choice;
    cJSON *choices = cJSON_AddArrayToObject(schema, closed ? "enum" : "examples");
    for (const char *const *choice = option->choices; *choice; choice++)
        cJSON_AddItemToArray(choices, cJSON_CreateString(*choice));
    if (closed)
        cJSON_AddItemToArray(choices, cJSON_CreateNull());
}

static void add_option(cJSON *schema, const Option *option)
{
    cJSON_AddStringToObject(schema, "description", option->help);
    cJSON_AddRawToObject(schema, "type", form_types[option->type->form]);
    if (option->preset)
        cJSON_AddStringToObject(schema, "default", option->preset);
    if (option->choices)
        add_choices(schema, option);
    if (option->type == &type_integer) {
        cJSON_AddNumberToObject(schema, "minimum", option->least);
        cJSON_AddNumberToObject(schema, "maximum", option->most);
    }
    if (option->type == &type_section)
        add_members(schema, option->members);
    else if (option->members)
        add_members(cJSON_AddObjectToObject(schema, "additionalProperties"), option->members);
}

static void add_members(cJSON *schema, const OptionTable *table)
{
    if (!cJSON_HasObjectItem(schema, "type"))
        cJSON_AddStringToObject(schema, "type", "object");
    cJSON_AddFalseToObject(schema, "additionalProperties");
    cJSON *properties = cJSON_AddObjectToObject(schema, "properties");
    LIST_EACH(option, *table)
        add_option(cJSON_AddObjectToObject(properties, option->key), option);
}

void describe_schema(void)
{
    AUTO_JSON cJSON *schema = cJSON_CreateObject();
    cJSON_AddStringToObject(schema, "$schema", "http://json-schema.org/draft-07/schema#");
    cJSON_AddStringToObject(schema, "title", "drover's config file");
    add_members(schema, &top_options);
    AUTO_FREE char *text = cJSON_Print(schema);
    puts(text);
}
