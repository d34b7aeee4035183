#include "unit.h"

#include "schedule/placeholder.h"

TEST(only_known_names_in_single_braces_are_filled)
{
    static const char *const cases[][2] = {
        {"{pool}:{index}/{number} of {workers}", "api:2/3 of 4"},
        {"{port} {fd} {gpu_fraction}", "8002 3 0.6666"},
        {"{{index}} {{other}} {other} {} { index }", "{index} {{other}} {other} {} { index }"},
        {"${index} ${A:-{index}} $A{index}", "${index} ${A:-{index}} $A2"},
        {"{\"shard\":{index}}", "{\"shard\":2}"},
        {"{{index} {index {", "{2 {index {"},
        {"{index}${", "2${"},
        {"{threads}", "{threads}"},
    };
    AUTO_ARENA Arena *arena = arena_new();
    Placeholders placeholders = placeholders_for_pool("api", 4);
    placeholders_set_index(&placeholders, 2, 8000);
    placeholders.values[PLACEHOLDER_GPU_FRACTION] = GPU_WHOLE * 2 / 3;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(placeholders.met_unknown);
        assert_string_equal(placeholders_fill(arena, &placeholders, cases[i][0]), cases[i][1]);
    }
    assert_true(placeholders.met_unknown);
}

TEST(text_with_nothing_to_fill_is_shared)
{
    AUTO_ARENA Arena *arena = arena_new();
    Placeholders placeholders = placeholders_for_pool("api", 4);
    const char *text = "awk '{print $1}'";
    assert_ptr_equal(placeholders_fill(arena, &placeholders, text), text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_known_names_in_single_braces_are_filled),
        cmocka_unit_test(text_with_nothing_to_fill_is_shared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
