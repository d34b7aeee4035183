#include "unit.h"

#include <string.h>

#include "drover/base/limits.h"
#include "drover/base/text.h"
#include "drover/config/environment_input.h"

TEST(values_are_read_as_people_save_them)
{
    static const char *const cases[][2] = {
        {"A=1", "1"},
        {"\xEF\xBB\xBF# note\r\n\r\n  export\tA = two words \r\n", "two words"},
        {"A=", ""},
        {"A= # note", ""},
        {"A=#pass#word # note", "#pass#word"},
        {"A='it \\n $B' # note", "it \\n $B"},
        {"A=\"a\\n\\\"b\\\" \\$ \\q\\\\\"", "a\n\"b\" $ \\q\\"},
        {"A=\"one\r\ntwo\"\r\nB=3", "one\ntwo"},
        {"B=1\nA=${B}=é", "${B}=é"},
        {"A=1\nexport = 5\nA=2", "2"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_ARENA Arena *arena = arena_new();
        Environment environment = {0};
        Error error;
        assert_true(
            dotenv_parse(arena, cases[i][0], strlen(cases[i][0]), "f", &environment, &error));
        assert_string_equal(environment_get(environment, "A"), cases[i][1]);
        assert_true(environment_find(environment, "A")->secret);
    }
}

static Error refusal(const char *text)
{
    AUTO_ARENA Arena *arena = arena_new();
    Error error;
    assert_false(dotenv_parse(arena, text, strlen(text), "f", &(Environment){0}, &error));
    return error;
}

TEST(mistakes_name_the_line_and_never_the_secret)
{
    static const char *const cases[][2] = {
        {"A=1\nhunter2", "f:2: expected NAME=VALUE"},
        {"1A=hunter2", "f:1: expected NAME=VALUE"},
        {"A='x\ny'\nB=\"hunter2\n\n\\", "f:3: the quote"},
        {"A=\"x\"hunter2", "f:1: there is more"},
        {"A=hunter2\xE9", "f:1: this line is not UTF-8"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error = refusal(cases[i][0]);
        assert_contains(error.message, cases[i][1]);
        assert_null(strstr(error.message, "hunter2"));
    }
}

TEST(too_many_variables_are_refused)
{
    AUTO_TEXT Text text = {0};
    for (int i = 0; i <= LIMIT_VARIABLES; i++)
        text_format(&text, "V%d=1\n", i);
    Error error = refusal(text.bytes);
    assert_contains(error.message, "the limit of");
}

TEST(a_map_is_ordered_by_index)
{
    AUTO_ARENA Arena *arena = arena_new();
    const char text[] = "{1: {\"A\": null}, 0: {\"A\": 1.10}}";
    EnvironmentMap map = {0};
    Error error;
    assert_true(environment_map_parse(arena, text, strlen(text), "f", &map, &error));
    assert_int_equal(map.count, 2);
    assert_string_equal(environment_get(map.items[0], "A"), "1.10");
    assert_null(environment_find(map.items[1], "A")->value);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_read_as_people_save_them),
        cmocka_unit_test(mistakes_name_the_line_and_never_the_secret),
        cmocka_unit_test(too_many_variables_are_refused),
        cmocka_unit_test(a_map_is_ordered_by_index),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
