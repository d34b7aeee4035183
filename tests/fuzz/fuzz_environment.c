/* Dotenv files, and worker env maps. */
#include "drover/config/environment_input.h"
#include "fuzz.h"

/* The variables as a dotenv file with every value quoted. NULL if the text is refused. */
static const char *rewrite(Arena *arena, const char *text, size_t length)
{
    Error error;
    Environment environment = {0};
    if (!dotenv_parse(arena, text, length, ORIGIN, &environment, &error)) {
        fuzz_check_refusal(&error, ORIGIN ":");
        REQUIRE(!strstr(error.message, "SECRET"));
        return NULL;
    }
    AUTO_TEXT Text out = {0};
    LIST_EACH(variable, environment) {
        REQUIRE(variable->secret && environment_find(environment, variable->name) == variable);
        text_format(&out, "%s=\"", variable->name);
        for (const char *at = variable->value; *at; at++) {
            text_add(&out, strchr("\"\\\r", *at) ? "\\" : "");
            text_append(&out, *at == '\r' ? "r" : at, 1);
        }
        text_add(&out, "\"\n");
    }
    return arena_copy_string(arena, text_string(&out));
}

static void check_dotenv(Sample sample)
{
    const char *quoted = rewrite(sample.arena, sample.bytes, sample.length);
    REQUIRE(!quoted || string_equal(rewrite(sample.arena, quoted, strlen(quoted)), quoted));
    const char *saved = fuzz_save_on_windows(sample);
    REQUIRE(!saved || string_equal(rewrite(sample.arena, saved, strlen(saved)), quoted));
}

static void check_map(Sample sample)
{
    Error error;
    EnvironmentMap map;
    if (!environment_map_parse(sample.arena, sample.bytes, sample.length, ORIGIN, &map, &error)) {
        fuzz_check_refusal(&error, ORIGIN ":");
        return;
    }
    REQUIRE(map.count > 0 && (size_t)map.count < sample.length);
    LIST_EACH(entry, map)
        LIST_EACH(variable, *entry) {
            REQUIRE(*variable->name && !strchr(variable->name, '='));
            REQUIRE(environment_find(*entry, variable->name) == variable);
        }
}

void fuzz_check(Sample sample)
{
    check_dotenv(sample);
    check_map(sample);
}
