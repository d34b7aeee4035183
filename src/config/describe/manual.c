/* The parts of the man pages that list commands, flags and keys. */
#include <string.h>

#include "describe.h"

static void print_escaped(const char *text)
{
    for (; *text; text++)
        printf("%s%c", strchr("*_\\", *text) ? "\\" : "", *text);
}

static void print_entry(const char *term, const char *operands, const char *description)
{
    putchar('*');
    print_escaped(term);
    printf("*%s", operands && *operands ? " " : "");
    print_escaped(operands ? operands : "");
    fputs("\n\t", stdout);
    print_escaped(description);
    puts("\n");
}

static void print_option(const char *term, const char *operand, const Option *option)
{
    AUTO_TEXT Text description = {0};
    option_add_help(&description, option);
    if (option->heading)
        printf("## %s\n\n", option->heading);
    print_entry(term, operand, text_string(&description));
}

static void print_flags(const OptionTable *table)
{
    LIST_EACH(option, *table) {
        AUTO_TEXT Text term = {0};
        if (option->letter)
            text_format(&term, "-%c, ", option->letter);
        text_add(&term, option_flag(option).text);
        if (!option->file_only)
            print_option(text_string(&term), option->type->placeholder, option);
    }
}

void describe_commands(void)
{
    puts("# COMMANDS\n");
    for (Verb verb = 0; verb < VERB_COUNT; verb++)
        print_entry(verbs[verb].name, verbs[verb].operands, verbs[verb].help);
    puts("# OPTIONS\n\n*drover* _COMMAND_ *--help* shows which of these a command takes.\n");
    print_flags(&verb_options);
    puts("# POOL FLAGS\n\nFor *run*, *plan* and *batch*. Repeat a flag to add to a list or a "
         "map.\n");
    print_flags(&pool_options);
    print_flags(&top_options);
}

static void print_keys(const OptionTable *table, bool with_headings)
{
    LIST_EACH(option, *table) {
        Option shown = *option;
        shown.heading = with_headings ? option->heading : NULL;
        print_option(option->key, NULL, &shown);
    }
}

void describe_keys(void)
{
    puts("# TOP-LEVEL KEYS\n");
    print_keys(&top_options, false);
    puts("# POOL KEYS\n");
    print_keys(&pool_options, true);
}
