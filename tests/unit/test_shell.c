#include "unit.h"

#include "drover/base/shell.h"

static void assert_runs_as(const char *line, const char *expected)
{
    AUTO_ARENA Arena *arena = arena_new();
    assert_string_equal(shell_command(arena, line).items[2], expected);
}

TEST(one_simple_command_replaces_the_shell)
{
    assert_runs_as("python app.py", "exec python app.py");
    assert_runs_as("app 2>&1 >'a;b' \"x|y\" a\\&b\n", "exec app 2>&1 >'a;b' \"x|y\" a\\&b\n");
    assert_runs_as("app $(a; b) $((1 + (2))) \"it's\"", "exec app $(a; b) $((1 + (2))) \"it's\"");
    assert_runs_as("A=1 B='x y' app C=2", "A=1 B='x y' exec app C=2");
    assert_runs_as("app \"`a \\` '`\"", "exec app \"`a \\` '`\"");
    assert_runs_as("app # a; b", "exec app # a; b");
}

TEST(anything_else_is_left_to_the_shell)
{
    const char *lines[] = {"a; b", "a && b", "a | b", "a &",    "(a)", "a\nb",     "exit 3",
                           "A=1",  "! a",    "",      "exec a", "# a", "a # c\nb", "A=1; b"};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_runs_as(lines[i], lines[i]);
}

TEST(only_plain_words_go_without_the_shell)
{
    AUTO_ARENA Arena *arena = arena_new();
    StringList words = shell_shortcut(arena, "./train  --lr=0.1 a,b");
    assert_true(string_list_equal(
        words, (StringList){(const char *[]){"./train", "--lr=0.1", "a,b"}, 3, 3}));
    assert_string_equal(shell_shortcut(arena, "echo $A >b").items[2], "echo $A >b");
    const char *lines[] = {"a *",  "a ~",  "a $B",      "a 'b'", "A=1 b",
                           "a >b", "cd a", "a {index}", "a #b",  ""};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_int_equal(shell_shortcut(arena, lines[i]).count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_simple_command_replaces_the_shell),
        cmocka_unit_test(anything_else_is_left_to_the_shell),
        cmocka_unit_test(only_plain_words_go_without_the_shell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
