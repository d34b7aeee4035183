/* The reader of all JSON input. */
#include "drover/base/json.h"
#include "fuzz.h"

/* Values stand in the order of their lines, and a number's text is that number. */
static int check_values(const cJSON *value, int line)
{
    REQUIRE(json_line(value) >= line);
    if (cJSON_IsNumber(value))
        REQUIRE(strtod(json_text(value), NULL) == value->valuedouble);
    line = json_line(value);
    for (const cJSON *child = value->child; child; child = child->next)
        line = check_values(child, line);
    return line;
}

/* cJSON_Compare takes time that doubles with each level of objects. */
static bool prints_as(const cJSON *json, const char *expected)
{
    AUTO_FREE char *printed = json ? cJSON_PrintUnformatted(json) : NULL;
    return string_equal(printed, expected);
}

static void check_strings_are_written_whole(Sample sample)
{
    AUTO_TEXT Text written = {0};
    Error error;
    json_write_string(&written, sample.string, strlen(sample.string));
    AUTO_JSON cJSON *json = json_parse(written.bytes, written.length, ORIGIN, &error);
    REQUIRE(cJSON_IsString(json));
    REQUIRE(string_equal(json_text(json), sample.string) || strstr(json_text(json), "\uFFFD"));
}

void fuzz_check(Sample sample)
{
    Error error;
    check_strings_are_written_whole(sample);
    AUTO_JSON cJSON *json = json_parse(sample.bytes, sample.length, ORIGIN, &error);
    AUTO_FREE char *printed = json ? cJSON_PrintUnformatted(json) : NULL;
    if (json)
        check_values(json, 1);
    else
        fuzz_check_refusal(&error, ORIGIN ":");

    AUTO_JSON cJSON *strict = json ? cJSON_ParseWithOpts(sample.string, NULL, true) : NULL;
    REQUIRE(!strict || prints_as(strict, printed));

    const char *saved = fuzz_save_on_windows(sample);
    if (saved) {
        AUTO_JSON cJSON *again = json_parse(saved, strlen(saved), ORIGIN, &error);
        REQUIRE(prints_as(again, printed));
    }
}
