#include "unit.h"

#include <string.h>

#include "drover/base/input.h"
#include "drover/base/json.h"
#include "drover/base/limits.h"

static const char lenient[] = "\xEF\xBB\xBF// note\r\n{0: \"a//b\\\\\", /* two\r\nlines */\r\n"
                              "\"list\": [1.10, 1e-4, 12345678901234567890, 027, true,],\r\n}";

TEST(what_people_write_is_accepted_with_lines_and_spellings)
{
    Error error;
    AUTO_JSON cJSON *json = json_parse(lenient, strlen(lenient), "f", &error);
    assert_string_equal(json_text(cJSON_GetObjectItem(json, "0")), "a//b\\");
    const char *spellings[] = {"1.10", "1e-4", "12345678901234567890", "027", "true"};
    for (int i = 0; i < (int)COUNT_OF(spellings); i++) {
        const cJSON *item = cJSON_GetArrayItem(cJSON_GetObjectItem(json, "list"), i);
        assert_string_equal(json_text(item), spellings[i]);
        assert_int_equal(json_line(item), 4);
    }
}

TEST(mistakes_name_their_line_and_cause)
{
    static const char *const cases[][2] = {
        {"", "f:1: expected JSON"},
        {"{\"a\": 1,\n\"b\": 2,\n\"a\": 3}", "f:3: the key \"a\" is repeated (first on line 1)"},
        {"{0: 1, \"\\u0030\": 2}", "is repeated"},
        {"{\"a\": 1\n\"b\": 2}", "f:2: expected a comma or }"},
        {"{}\n}", "f:2: there is more after the end"},
        {"\n[[]", "f:2: this [ is never closed"},
        {"[1,,]", "expected a value"},
        {"[,]", "expected a value"},
        {"{\"a\":}", "expected a value"},
        {"[4G]", "text goes in double quotes"},
        {"{a: 1}", "a key in double quotes"},
        {"[1e999]", "too large"},
        {"\"a\\u0000b\"", "\\u0000"},
        {"\"\\uZZZZ\"", "an escape"},
        {"\"\\ud800x\"", "surrogate"},
        {"\"a\nb\"", "f:1: a string is not closed"},
        {"1 /* open", "never closed"},
        {"\n\"caf\xE9\"", "f:2: this line is not UTF-8"},
        {"\xFF\xFE{", "UTF-16"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        assert_null(json_parse(cases[i][0], strlen(cases[i][0]), "f", &error));
        assert_contains(error.message, cases[i][1]);
    }
}

TEST(limits_and_wide_encodings_are_named)
{
    Error error;
    char deep[LIMIT_JSON_DEPTH + 1];
    assert_null(json_parse(memset(deep, '[', sizeof deep), sizeof deep, "f", &error));
    assert_contains(error.message, "nested deeper");
    assert_null(json_parse("{\0}\0", 4, "f", &error));
    assert_contains(error.message, "UTF-16");
    AUTO_TEXT Text text = {0};
    assert_false(input_read("/dev/zero", 1 << 20, &text, &error));
    assert_contains(error.message, "limit of 1M");
}

TEST(a_damaged_document_is_parsed_or_refused)
{
    static const char noise[] = "{}[]:,\"\\/*#-+.eu019 \t\v\n\x01";
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        char text[sizeof lenient];
        memcpy(text, lenient, sizeof text);
        for (int changes = random_below(&seed, 3); changes >= 0; changes--)
            text[random_below(&seed, sizeof text - 1)] = noise[random_below(&seed, sizeof noise)];
        Error error = {0};
        AUTO_JSON cJSON *json = json_parse(text, sizeof text - 1, "f", &error);
        assert_int_equal(error.status, json ? STATUS_FINE : STATUS_USAGE);
    }
}

TEST(written_strings_are_read_back_the_same)
{
    static const char *const pieces[] = {"plain text", "a", "\"", "\\", "\n", "\x1B", "é", "😀"};
    uint64_t seed = 2;
    for (int round = 0; round < 2000; round++) {
        AUTO_TEXT Text text = {0};
        AUTO_TEXT Text written = {0};
        for (int left = random_below(&seed, 12); left > 0; left--)
            text_add(&text, pieces[random_below(&seed, COUNT_OF(pieces))]);
        json_write_string(&written, text.bytes, text.length);
        assert_null(strpbrk(written.bytes, "\n\x1B"));
        Error error;
        AUTO_JSON cJSON *json = json_parse(written.bytes, written.length, "f", &error);
        assert_string_equal(json_text(json), text_string(&text));
    }
}

TEST(bytes_that_are_not_text_are_replaced)
{
    AUTO_TEXT Text written = {0};
    json_write_string(&written, "\0\xFF-\xED\xA0\x80-\xC3", 8);
    assert_string_equal(written.bytes, "\"\\u0000\uFFFD-\uFFFD\uFFFD\uFFFD-\uFFFD\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_people_write_is_accepted_with_lines_and_spellings),
        cmocka_unit_test(mistakes_name_their_line_and_cause),
        cmocka_unit_test(limits_and_wide_encodings_are_named),
        cmocka_unit_test(a_damaged_document_is_parsed_or_refused),
        cmocka_unit_test(written_strings_are_read_back_the_same),
        cmocka_unit_test(bytes_that_are_not_text_are_replaced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
