/* Commands, and the state that their processes start in. */
#include <string.h>
#include <strings.h>
#include <sys/resource.h>

#include "nearest.h"
#include "source.h"
#include "types.h"

static bool read_command(const Source *source, void *field)
{
    Command *command = field;
    if (cJSON_IsString(source->json))
        return type_text.read(source, &command->line);
    if (!cJSON_IsArray(source->json))
        return source_refuse(source, "expected a shell line in quotes, or an array of words");
    SOURCE_EACH(word, source) {
        const char *text = json_text(word.json);
        if (!text)
            return source_refuse(&word, "expected a word, not an array, an object or null");
        if (!source_check_length(&word))
            return false;
        LIST_PUSH(source->arena, &command->words, arena_copy_string(source->arena, text));
    }
    return (command->words.count > 0 && *command->words.items[0]) ||
           source_refuse(source, "the command is empty; its first word is the program to run");
}

static bool read_strategy(const Source *source, void *field)
{
    Strategy *strategy = field;
    const char *text = source_text(source);
    if (!text)
        return false;
    const char *line = string_after(text, "exec:");
    if (!line)
        return type_choice.read(source, &strategy->kind);
    *strategy = (Strategy){STRATEGY_EXEC, arena_copy_string(source->arena, line)};
    return line[strspn(line, " ")] || source_refuse(source, "put a command after exec:");
}

static bool read_umask(const Source *source, void *field)
{
    const char *text = source_text(source);
    if (!text)
        return false;
    unsigned long mask = strtoul(text, NULL, 8);
    if (text[strspn(text, "01234567")] || mask > 0777)
        return source_refuse(source, "\"%.60s\" is not an octal mask such as 027", text);
    *(int *)field = (int)mask;
    return true;
}

static const char *const rlimit_names[] = {
    [RLIMIT_AS] = "as",
    [RLIMIT_CORE] = "core",
    [RLIMIT_CPU] = "cpu",
    [RLIMIT_DATA] = "data",
    [RLIMIT_FSIZE] = "fsize",
    [RLIMIT_LOCKS] = "locks",
    [RLIMIT_MEMLOCK] = "memlock",
    [RLIMIT_MSGQUEUE] = "msgqueue",
    [RLIMIT_NICE] = "nice",
    [RLIMIT_NOFILE] = "nofile",
    [RLIMIT_NPROC] = "nproc",
    [RLIMIT_RSS] = "rss",
    [RLIMIT_RTPRIO] = "rtprio",
    [RLIMIT_RTTIME] = "rttime",
    [RLIMIT_SIGPENDING] = "sigpending",
    [RLIMIT_STACK] = "stack",
};

static bool read_rlimit_name(const Source *source, int *resource)
{
    const char *name = source->json->string;
    Nearest nearest = {.typed = strncasecmp(name, "RLIMIT_", 7) == 0 ? name + 7 : name};
    for (*resource = 0; *resource < (int)COUNT_OF(rlimit_names); ++*resource) {
        if (strcasecmp(nearest.typed, rlimit_names[*resource]) == 0)
            return true;
        nearest_offer(&nearest, rlimit_names[*resource]);
    }
    return source_refuse(source, "unknown limit; the nearest valid key is \"%s\"", nearest.best);
}

static bool parse_rlimit_bound(const char *text, int resource, uint64_t *bound, Error *error)
{
    *bound = RLIM_INFINITY;
    if (strcasecmp(text, "unlimited") == 0 || strcasecmp(text, "infinity") == 0 ||
        string_equal(text, "-1"))
        return true;
    int64_t number = 0;
    QuantityParser *parse_with_unit =
        resource == RLIMIT_CPU ? quantity_parse_time : quantity_parse_size;
    bool plain = quantity_parse_integer(text, 0, INT64_MAX, &number, error);
    if (!plain && !parse_with_unit(text, &number, error))
        return false;
    *bound = (uint64_t)(!plain && resource == RLIMIT_CPU ? (number + 999) / 1000 : number);
    return true;
}

static bool read_rlimit(const Source *source, ResourceLimit *limit)
{
    const char *text = source_text(source);
    if (!text || !read_rlimit_name(source, &limit->resource))
        return false;
    char *hard = arena_copy_string(source->arena, text);
    const char *soft = strsep(&hard, ":");
    if (!parse_rlimit_bound(soft, limit->resource, &limit->soft, source->error) ||
        !parse_rlimit_bound(hard ? hard : soft, limit->resource, &limit->hard, source->error))
        return source_refuse(
            source, "\"%.60s\" is not a limit; write a number, a size, unlimited or SOFT:HARD",
            text);
    return limit->soft <= limit->hard ||
           source_refuse(source, "the soft limit is above the hard one; write SOFT:HARD");
}

static bool read_rlimits(const Source *source, void *field)
{
    ResourceLimitList *limits = field;
    if (!source_is_object(source))
        return false;
    SOURCE_EACH(member, source) {
        ResourceLimit limit = {0};
        if (!read_rlimit(&member, &limit))
            return false;
        LIST_EACH(earlier, *limits)
            if (earlier->resource == limit.resource)
                return source_refuse(&member, "this limit is given twice; keep one of them");
        LIST_PUSH(source->arena, limits, limit);
    }
    return true;
}

const OptionType type_command = {FORM_COMMAND, "LINE", read_command};
const OptionType type_strategy = {FORM_TEXT, "WORD", read_strategy};
const OptionType type_umask = {FORM_NUMBER, "OCTAL", read_umask};
const OptionType type_rlimits = {FORM_MAP, "NAME=LIMIT", read_rlimits};
