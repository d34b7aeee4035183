#include <ctype.h>
#include <string.h>

#include "verbs.h"

enum { HELP_COLUMN = 34, HELP_WIDTH = 100 };

static const char target_note[] = "TARGET is POOL or POOL:INDEX.";

/* The description starts in its column and is wrapped to stay there. */
static void print_entry(FILE *out, const char *term, const char *description)
{
    int column = fprintf(out, "  %-*s", HELP_COLUMN - 3, term);
    for (const char *word = description; *word;) {
        int length = (int)strcspn(word, " ");
        if (column + 1 + length > HELP_WIDTH)
            column = fprintf(out, "\n%*s", HELP_COLUMN - 1, "") - 1;
        column += fprintf(out, " %.*s", length, word);
        word += length + strspn(word + length, " ");
    }
    fputc('\n', out);
}

void option_add_help(Text *out, const Option *option)
{
    text_add(out, option->help);
    if (option->choices) {
        text_add(out, ": ");
        option_add_choices(out, option);
    }
    if (option->preset)
        text_format(out, " (default %s)", option->preset);
}

static void print_flag(FILE *out, const Option *option)
{
    AUTO_TEXT Text term = {0};
    AUTO_TEXT Text description = {0};
    text_format(&term, option->letter ? "-%c, " : "    ", option->letter);
    text_add(&term, option_flag(option).text);
    if (option->type->placeholder)
        text_format(&term, " %s", option->type->placeholder);
    option_add_help(&description, option);
    if (option->heading)
        fprintf(out, "\n%s:\n", option->heading);
    print_entry(out, text_string(&term), text_string(&description));
}

static void print_overview(FILE *out)
{
    fputs(
        "Usage: drover COMMAND [FLAGS]\n\n"
        "Runs pools of workers on this machine's CPUs, memory and GPUs, and keeps them running.\n\n"
        "Commands:\n",
        out);
    for (Verb verb = 0; verb < VERB_COUNT; verb++) {
        AUTO_FREE char *term = memory_format("%s %s", verbs[verb].name, verbs[verb].operands);
        print_entry(out, term, verbs[verb].help);
    }
    fprintf(out,
            "\n%s For a command's flags: drover COMMAND --help\n\n"
            "Examples:\n"
            "  drover run --workers-per-gpu 2 -- python worker.py\n"
            "  drover plan --config pools.json\n\n"
            "Exit codes: 0 fine; 1 failed or degraded; 2 bad usage or config; 3 the machine lacks "
            "what is\nasked for; 4 no daemon.\n",
            target_note);
}

void invocation_print_help(FILE *out, Verb verb)
{
    if (verb == VERB_HELP) {
        print_overview(out);
        return;
    }
    const VerbInfo *info = &verbs[verb];
    fprintf(out, "Usage: drover %s [FLAGS]%s%s\n\n%c%s.\n", info->name, *info->operands ? " " : "",
            info->operands, toupper(info->help[0]), info->help + 1);
    if (strstr(info->operands, "TARGET"))
        fprintf(out, "%s\n", target_note);
    if (info->takes_settings)
        fputs("The flag --foo-bar is the config key foo_bar. Repeat a flag to add to a list or a "
              "map.\n",
              out);
    fputs("\nFlags:\n", out);
    AUTO_ARENA Arena *arena = arena_new();
    FlagList flags = verb_flags(arena, verb);
    LIST_EACH(flag, flags)
        print_flag(out, flag->option);
}
