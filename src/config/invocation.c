/* Splits the command line. getopt_long is no use here, since it cannot refuse abbreviations. */
#include "drover/config/invocation.h"

#include <string.h>

#include "nearest.h"
#include "settings.h"
#include "verbs.h"

typedef struct {
    Invocation *invocation;
    char **next, **end; /* the words that are left */
    FlagList flags;
    Setting **last_setting;
    const Option *pool_flag; /* the first that was given */
    bool has_command_flag;
    bool past_dashes;
    Source root;
} Parser;

static bool find_verb(Parser *parser, const char *name)
{
    Nearest nearest = {.typed = name};
    for (Verb verb = 0; verb < VERB_COUNT; verb++) {
        parser->invocation->verb = verb;
        if (string_equal(name, verbs[verb].name))
            return true;
        nearest_offer(&nearest, verbs[verb].name);
    }
    if (*name == '-')
        return source_refuse(&parser->root,
                             "expected a command before %.60s, as in: drover run -n 2 -- python "
                             "worker.py; see drover --help",
                             name);
    return source_refuse(&parser->root,
                         "unknown command \"%.60s\"; the nearest is \"%s\"; see drover --help",
                         name, nearest.best);
}

static bool take_verb(Parser *parser)
{
    if (parser->next >= parser->end)
        return source_refuse(&parser->root, "usage: drover COMMAND [FLAGS], as in: drover run -n 2 "
                                            "-- python worker.py; see drover --help");
    const char *name = *parser->next++;
    if (string_equal(name, "--help") || string_equal(name, "-h"))
        name = "help";
    else if (string_equal(name, "--version") || string_equal(name, "-V"))
        name = "version";
    return find_verb(parser, name);
}

static bool is_truth(const char *word)
{
    return string_equal(word, "true") || string_equal(word, "false");
}

/* The value of a flag that has none attached. A switch takes one only if it is a config key. */
static const char *take_value(Parser *parser, Flag flag)
{
    const char *word = parser->next < parser->end ? *parser->next : NULL;
    if (flag.option->type->form == FORM_SWITCH && (flag.table == &verb_options || !is_truth(word)))
        return "true";
    if (word && !string_after(word, "--"))
        return *parser->next++;
    source_refuse(&parser->root, "%s needs a value: %s", option_flag(flag.option).text,
                  flag.option->type->placeholder);
    return NULL;
}

static bool apply_flag(Parser *parser, Flag flag, const char *attached)
{
    const char *text = attached ? attached : take_value(parser, flag);
    if (!text)
        return false;
    if (flag.table == &verb_options)
        return option_read_text(&parser->root, flag.option, text, parser->invocation);
    if (flag.table == &pool_options && !parser->pool_flag)
        parser->pool_flag = flag.option;
    parser->has_command_flag |= string_equal(flag.option->key, "command");
    Arena *arena = parser->root.arena;
    Setting *setting = ARENA_NEW(arena, Setting, 1);
    *setting = (Setting){flag.table, flag.option, arena_copy_string(arena, text), NULL};
    *parser->last_setting = setting;
    parser->last_setting = &setting->next;
    return true;
}

static bool take_long_flag(Parser *parser, const char *word)
{
    char *value = arena_copy_string(parser->root.arena, word);
    const char *name = strsep(&value, "=");
    LIST_EACH(flag, parser->flags)
        if (string_equal(name, option_flag(flag->option).text))
            return apply_flag(parser, *flag, value);
    Nearest nearest = {.typed = name + 2};
    LIST_EACH(flag, parser->flags)
        nearest_offer(&nearest, option_flag(flag->option).text + 2);
    return source_refuse(&parser->root, "%s has no flag %.60s; the nearest is --%s",
                         verbs[parser->invocation->verb].name, name, nearest.best);
}

/* "-f", "-n4", "-fn 4". */
static bool take_letters(Parser *parser, const char *letters)
{
    LIST_EACH(flag, parser->flags) {
        if (flag->option->letter != *letters)
            continue;
        const char *rest = letters + 1;
        if (!*rest)
            return apply_flag(parser, *flag, NULL);
        if (flag->option->type->form == FORM_SWITCH)
            return apply_flag(parser, *flag, NULL) && take_letters(parser, rest);
        return apply_flag(parser, *flag, rest + (*rest == '='));
    }
    const char *verb = verbs[parser->invocation->verb].name;
    return source_refuse(&parser->root, "%s has no flag -%.60s; see drover %s --help", verb,
                         letters, verb);
}

static bool take_word(Parser *parser)
{
    Invocation *invocation = parser->invocation;
    const char *word = *parser->next++;
    if (!parser->past_dashes && string_equal(word, "--"))
        return parser->past_dashes = true;
    if (!parser->past_dashes && word[0] == '-' && word[1])
        return word[1] == '-' ? take_long_flag(parser, word) : take_letters(parser, word + 1);
    if (!parser->past_dashes && verbs[invocation->verb].takes_command)
        return source_refuse(&parser->root,
                             "unexpected \"%.60s\"; put -- before a command, or --config before "
                             "a config file",
                             word);
    LIST_PUSH(invocation->arena, &invocation->operands, arena_copy_string(invocation->arena, word));
    return true;
}

static bool check_operands(const Parser *parser)
{
    const VerbInfo *verb = &verbs[parser->invocation->verb];
    StringList operands = parser->invocation->operands;
    if (operands.count > verb->most)
        return source_refuse(&parser->root, "unexpected \"%.60s\"; usage: drover %s [FLAGS] %s",
                             operands.items[verb->most], verb->name, verb->operands);
    if (operands.count < verb->least)
        return source_refuse(&parser->root, "%s needs more; usage: drover %s [FLAGS] %s",
                             verb->name, verb->name, verb->operands);
    if (verb->takes_command && parser->past_dashes && operands.count == 0)
        return source_refuse(&parser->root, "there is no command after --");
    if (parser->has_command_flag && operands.count > 0)
        return source_refuse(&parser->root, "--command: %s",
                             verb->takes_command ? "there is a command after -- too; keep one"
                                                 : "a batch takes its commands from its job list");
    return true;
}

/* Pools come either from flags or from a file. */
static bool choose_config(const Parser *parser)
{
    Invocation *invocation = parser->invocation;
    if (!invocation->config_path) {
        if (!parser->pool_flag && invocation->operands.count == 0)
            invocation->config_path = DROVER_CONFIG_PATH;
        return true;
    }
    if (invocation->operands.count > 0)
        return source_refuse(&parser->root, "give --config or a command after --, not both");
    return !parser->pool_flag ||
           source_refuse(&parser->root,
                         "%s is a pool flag, which cannot go with --config; set \"%s\" in the "
                         "file's pool instead",
                         option_flag(parser->pool_flag).text, parser->pool_flag->key);
}

static bool parse(Parser *parser)
{
    Invocation *invocation = parser->invocation;
    if (!take_verb(parser))
        return false;
    parser->flags = verb_flags(invocation->arena, invocation->verb);
    options_preset(&parser->root, &verb_options, invocation);
    while (parser->next < parser->end && !invocation->help)
        if (!take_word(parser))
            return false;
    if (invocation->help)
        return true;
    if (!check_operands(parser))
        return false;
    if (invocation->verb != VERB_HELP)
        return !verbs[invocation->verb].takes_command || choose_config(parser);
    invocation->help = true;
    return invocation->operands.count == 0 || find_verb(parser, invocation->operands.items[0]);
}

Invocation *invocation_parse(int argc, char **argv, Error *error)
{
    AUTO_ARENA Arena *arena = arena_new();
    Invocation *invocation = ARENA_NEW(arena, Invocation, 1);
    invocation->arena = arena;
    Parser parser = {.invocation = invocation,
                     .next = argv + 1,
                     .end = argv + argc,
                     .last_setting = &invocation->settings,
                     .root = {.arena = arena, .error = error}};
    if (!parse(&parser))
        return NULL;
    arena_retain(arena);
    return invocation;
}

const char *invocation_target(const Invocation *invocation)
{
    return invocation->operands.count ? invocation->operands.items[0] : NULL;
}
