/* Numbers, words, names and paths. */
#include <strings.h>

#include "source.h"
#include "types.h"

enum { LARGEST_FACTOR = 1000 };

static bool read_switch(const Source *source, void *field)
{
    const char *text = json_text(source->json);
    *(bool *)field = string_equal(text, "true") || string_equal(text, "1");
    return *(bool *)field || string_equal(text, "false") || string_equal(text, "0") ||
           source_refuse(source, "expected true or false");
}

static bool is_the_word(const Source *source, const char *text)
{
    return source->option->word && strcasecmp(text, source->option->word) == 0;
}

static bool blame_number(const Source *source)
{
    if (!source->option->word)
        return source_blame(source);
    return source_refuse(source, "%s (or \"%s\")", source->error->message, source->option->word);
}

static bool read_integer(const Source *source, void *field)
{
    const Option *option = source->option;
    const char *text = source_text(source);
    int64_t value = option->word_value;
    if (!text)
        return false;
    if (!is_the_word(source, text) &&
        !quantity_parse_integer(text, option->least, option->most, &value, source->error))
        return blame_number(source);
    *(int *)field = (int)value;
    return true;
}

static bool read_quantity(const Source *source, QuantityParser *parse, int64_t *value)
{
    const char *text = source_text(source);
    if (!text)
        return false;
    *value = source->option->word_value;
    if (is_the_word(source, text))
        return true;
    if (!parse(text, value, source->error))
        return blame_number(source);
    return *value >= source->option->least ||
           source_refuse(source, "must be more than 0; leave it out for the default");
}

static bool read_cpus(const Source *source, void *field)
{
    return read_quantity(source, quantity_parse_cpus, field);
}

static bool read_size(const Source *source, void *field)
{
    return read_quantity(source, quantity_parse_size, field);
}

static bool read_time(const Source *source, void *field)
{
    return read_quantity(source, quantity_parse_time, field);
}

static bool parse_factor(const char *text, int64_t *value, Error *error)
{
    return quantity_parse_decimal(text, 1000, LARGEST_FACTOR, value, error);
}

static bool read_factor(const Source *source, void *field)
{
    return read_quantity(source, parse_factor, field);
}

static bool read_times(const Source *source, void *field)
{
    StringList items = {0};
    if (!source_items(source, ",", &items))
        return false;
    Int64List times = {0};
    LIST_EACH(item, items) {
        Millis time = 0;
        if (!quantity_parse_time(*item, &time, source->error))
            return source_blame(source);
        LIST_PUSH(source->arena, &times, time);
    }
    *(Int64List *)field = times;
    return times.count > 0 || source_refuse(source, "the list is empty; write 0 for no delay");
}

static bool read_choice(const Source *source, void *field)
{
    const char *text = source_text(source);
    if (!text)
        return false;
    for (int i = 0; source->option->choices[i]; i++) {
        if (strcasecmp(text, source->option->choices[i]) == 0) {
            *(int *)field = i;
            return true;
        }
    }
    return source_refuse_choice(source, text);
}

static bool read_signal(const Source *source, void *field)
{
    const char *text = source_text(source);
    return text && (quantity_parse_signal(text, field, source->error) || source_blame(source));
}

static bool read_text(const Source *source, void *field)
{
    const char *text = source_text(source);
    if (text)
        *(const char **)field = arena_copy_string(source->arena, text);
    return text;
}

static bool read_name(const Source *source, void *field)
{
    return read_text(source, field) && source_check_name(source, *(const char **)field);
}

static bool read_names(const Source *source, void *field)
{
    return source_items(source, ", ", field);
}

static bool read_path(const Source *source, void *field)
{
    const char *text = source_text(source);
    return text && (*(const char **)field = source_path(source, text));
}

static bool read_paths(const Source *source, void *field)
{
    StringList *paths = field;
    if (!source_items(source, "", paths))
        return false;
    LIST_EACH(path, *paths)
        if (!(*path = source_path(source, *path)))
            return false;
    return true;
}

const OptionType type_switch = {FORM_SWITCH, NULL, read_switch};
const OptionType type_integer = {FORM_NUMBER, "N", read_integer};
const OptionType type_choice = {FORM_TEXT, "WORD", read_choice};
const OptionType type_signal = {FORM_NUMBER, "SIGNAL", read_signal};
const OptionType type_cpus = {FORM_NUMBER, "CPUS", read_cpus};
const OptionType type_size = {FORM_NUMBER, "SIZE", read_size};
const OptionType type_time = {FORM_NUMBER, "TIME", read_time};
const OptionType type_times = {FORM_LIST, "TIME,...", read_times};
const OptionType type_factor = {FORM_NUMBER, "FACTOR", read_factor};
const OptionType type_text = {FORM_TEXT, "TEXT", read_text};
const OptionType type_name = {FORM_TEXT, "NAME", read_name};
const OptionType type_names = {FORM_LIST, "NAME,...", read_names};
const OptionType type_file = {FORM_PATH, "FILE", read_text};
const OptionType type_path = {FORM_PATH, "PATH", read_path};
const OptionType type_paths = {FORM_LIST, "FILE", read_paths};
