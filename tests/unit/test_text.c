#include "unit.h"

#include "drover/base/environment.h"
#include "drover/base/text.h"

TEST(formatting_grows_the_text)
{
    AUTO_TEXT Text text = {0};
    text_add(&text, "a");
    text_format(&text, "%300d", 7);
    assert_int_equal(text.length, 301);
    assert_string_equal(text.bytes + 299, " 7");
}

TEST(runs_of_numbers_are_folded)
{
    AUTO_TEXT Text text = {0};
    text_add_ranges(&text, (IntList){.items = (int[]){0, 1, 2, 5, 7, 8}, .count = 6});
    assert_string_equal(text_string(&text), "0-2,5,7-8");
}

TEST(a_later_variable_replaces_an_earlier_one)
{
    AUTO_ARENA Arena *arena = arena_new();
    Environment environment = environment_from_entries(arena, (char *[]){"A=1", "B=x=y", NULL});
    environment_set(arena, &environment, (Variable){.name = "A", .value = "2"});
    assert_int_equal(environment.count, 2);
    assert_string_equal(environment_get(environment, "A"), "2");
    assert_string_equal(environment_get(environment, "B"), "x=y");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formatting_grows_the_text),
        cmocka_unit_test(runs_of_numbers_are_folded),
        cmocka_unit_test(a_later_variable_replaces_an_earlier_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
