/* Completions for bash and zsh. */
#include <string.h>

#include "describe.h"

#define NOTICE "# Written by drover-describe from the option tables; `ninja describe` renews it.\n"
#define LIST_TARGETS                              \
    "drover status --json 2>/dev/null | sed -nE " \
    "'s/^ *\\{\"pool\": \"([^\"]*)\", \"index\": ([0-9]+).*/\\1 \\1:\\2/p'"

/* The words that a flag's value may be, or begin with. */
static void print_values(const Option *option)
{
    for (int i = 0; option->choices && option->choices[i]; i++) {
        const char *choice = option->choices[i];
        size_t length = strcspn(choice, ":");
        printf("%s%.*s", i > 0 ? " " : "", (int)length + (choice[length] == ':'), choice);
    }
    if (option->word)
        fputs(option->word, stdout);
}

static bool takes_target(const VerbInfo *verb)
{
    return strstr(verb->operands, "TARGET") || strstr(verb->operands, "POOL");
}

static void print_bash_values(const OptionTable *table)
{
    LIST_EACH(option, *table) {
        if (option->file_only || (!option->choices && !option->word))
            continue;
        printf("    %s) words='", option_flag(option).text);
        print_values(option);
        puts("' ;;");
    }
}

static void print_bash_verb(Verb verb)
{
    AUTO_ARENA Arena *arena = arena_new();
    FlagList flags = verb_flags(arena, verb);
    printf("    %s) %sflags='", verbs[verb].name, takes_target(&verbs[verb]) ? "targets=yes " : "");
    LIST_EACH(flag, flags)
        printf("%s%s", flag == flags.items ? "" : " ", option_flag(flag->option).text);
    puts("' ;;");
}

void describe_bash(void)
{
    puts("# shellcheck shell=bash\n" NOTICE "_drover() {\n"
         "    local current=${COMP_WORDS[COMP_CWORD]} words='' flags='' targets=''\n"
         "    [[ \" ${COMP_WORDS[*]:0:COMP_CWORD} \" != *' -- '* ]] || return 0\n"
         "    case ${COMP_WORDS[1]} in");
    for (Verb verb = 0; verb < VERB_COUNT; verb++)
        print_bash_verb(verb);
    puts("    esac\n    case ${COMP_WORDS[COMP_CWORD - 1]} in");
    print_bash_values(&pool_options);
    print_bash_values(&top_options);
    printf("    esac\n    if ((COMP_CWORD == 1)); then\n        words='");
    for (Verb verb = 0; verb < VERB_COUNT; verb++)
        printf("%s%s", verb > 0 ? " " : "", verbs[verb].name);
    puts("'\n"
         "    elif [[ $current == -* ]]; then\n"
         "        words=$flags\n"
         "    elif [[ $targets ]]; then\n"
         "        words=$(" LIST_TARGETS ")\n"
         "    fi\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\" | sort -u)\n"
         "}\n"
         "complete -o default -F _drover drover");
}

/* Inside single quotes, and inside the brackets of _arguments. */
static void print_zsh_text(const char *text)
{
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\''", stdout);
        else
            printf("%s%c", strchr("[]:", *text) ? "\\" : "", *text);
    }
}

static void print_zsh_flag(const Option *option)
{
    bool has_value = option->type->form != FORM_SWITCH;
    printf("        '*%s%s[", option_flag(option).text, has_value ? "=" : "");
    print_zsh_text(option->help);
    printf("]%s", has_value ? ":value:" : "");
    if (option->choices || option->word) {
        putchar('(');
        print_values(option);
        putchar(')');
    } else if (has_value && option->type->placeholder &&
               (option->type->form == FORM_PATH || strstr(option->type->placeholder, "FILE"))) {
        fputs("_files", stdout);
    }
    puts("' \\");
}

static void print_zsh_verb(Verb verb)
{
    AUTO_ARENA Arena *arena = arena_new();
    FlagList flags = verb_flags(arena, verb);
    printf("%s)\n    _arguments -S \\\n", verbs[verb].name);
    LIST_EACH(flag, flags)
        print_zsh_flag(flag->option);
    printf("        '*:operand:%s' ;;\n",
           takes_target(&verbs[verb]) ? "_drover_targets" : "_files");
}

void describe_zsh(void)
{
    puts("#compdef drover\n" NOTICE "_drover_targets() {\n    compadd -- $(" LIST_TARGETS ")\n}\n"
         "if ((CURRENT == 2)); then\n    local -a verbs=(");
    for (Verb verb = 0; verb < VERB_COUNT; verb++) {
        printf("        '%s:", verbs[verb].name);
        print_zsh_text(verbs[verb].help);
        puts("'");
    }
    puts("    )\n    _describe command verbs\n    return\nfi\nshift words\n((CURRENT--))\ncase "
         "$words[1] in");
    for (Verb verb = 0; verb < VERB_COUNT; verb++)
        print_zsh_verb(verb);
    puts("esac");
}
