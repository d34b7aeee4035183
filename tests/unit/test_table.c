#include "unit.h"

#include <string.h>

#include "cli/display.h"
#include "cli/table.h"

static const Column columns[] = {
    {"WORKER", .least = 0},
    {"CPUS", .right = true},
    {"NOTE", .least = 6},
    {"PORT", .expendable = 1, .optional = true},
};

static void add_worker(Table *table, const char *pool, int index, int cpus, const char *note)
{
    table_worker_row(table, pool, index);
    table_cell(table, STYLE_PLAIN, "%d", cpus);
    table_cell(table, STYLE_GOOD, "%s", note);
}

static void assert_drawn(Table *table, int width, const char *expected)
{
    AUTO_VIEW View view = {.columns = width};
    table_draw(table, &view);
    assert_string_equal(text_string(&view.text), expected);
}

TEST(only_neighbours_that_say_the_same_fold)
{
    AUTO_TABLE Table *table = table_new(columns, COUNT_OF(columns));
    add_worker(table, "api", 0, 2, "");
    add_worker(table, "api", 1, 2, "");
    add_worker(table, "api", 2, 16, "big");
    add_worker(table, "api", 4, 16, "big");
    add_worker(table, "etl", 5, 16, "big");
    assert_drawn(table, 0,
                 "WORKER   CPUS  NOTE\n"
                 "api:0-1     2  -\n"
                 "api:2      16  big\n"
                 "api:4      16  big\n"
                 "etl:5      16  big\n");
}

static Table *table_with_ports(int workers, const char *note)
{
    Table *table = table_new(columns, COUNT_OF(columns));
    for (int index = 0; index < workers; index++) {
        add_worker(table, "api", index, 1, note);
        table_number(table, 8000 + index);
    }
    return table;
}

TEST(numbers_are_gathered_only_in_a_long_table)
{
    AUTO_TABLE Table *few = table_with_ports(2, "ok");
    assert_drawn(few, 0,
                 "WORKER  CPUS  NOTE  PORT\n"
                 "api:0      1  ok    8000\n"
                 "api:1      1  ok    8001\n");
    AUTO_TABLE Table *many = table_with_ports(500, "ok");
    assert_drawn(many, 0,
                 "WORKER     CPUS  NOTE  PORT\n"
                 "api:0-499     1  ok    in 8000-8499\n");
}

TEST(columns_are_cut_before_they_are_dropped)
{
    AUTO_TABLE Table *cut = table_with_ports(1, "a rather long note");
    assert_drawn(cut, 28,
                 "WORKER  CPUS  NOTE      PORT\n"
                 "api:0      1  a rathe…  8000\n");
    AUTO_TABLE Table *dropped = table_with_ports(1, "a rather long note");
    assert_drawn(dropped, 24,
                 "WORKER  CPUS  NOTE\n"
                 "api:0      1  a rather …\n");
}

TEST(wide_characters_keep_the_columns_in_line)
{
    AUTO_TABLE Table *table = table_with_ports(1, "日本語です");
    assert_drawn(table, 26,
                 "WORKER  CPUS  NOTE    PORT\n"
                 "api:0      1  日本…   8000\n");
    assert_int_equal(display_width("e\xcc\x81"), 1);
}

TEST(control_characters_are_spelled_out)
{
    AUTO_TEXT Text clean = {0};
    const char raw[] = "\033[2J\r\n\t\0\x7f\xc2\x9b\xff é \xe2\x82";
    display_clean(&clean, raw, sizeof raw - 1);
    assert_string_equal(clean.bytes, "\\x1b[2J\\r\\n \\x00\\x7f\\xc2\\x9b\\xff é \\xe2\\x82");
}

TEST(colour_does_not_count_as_width)
{
    AUTO_TABLE Table *table = table_with_ports(1, "ok");
    AUTO_VIEW View view = {.columns = 24, .colour = true};
    table_draw(table, &view);
    assert_contains(view.text.bytes, "api:0      1  \033[32mok\033[0m    8000\n");
}

TEST(sentences_wrap_under_their_lead)
{
    AUTO_VIEW View view = {.columns = 20};
    view_sentence(&view, "api  ", STYLE_PLAIN, "two workers, one a card 0123456789abcdefgh");
    assert_string_equal(view.text.bytes, "api  two workers,\n"
                                         "     one a card\n"
                                         "     0123456789abcde\n"
                                         "     fgh\n");
}

TEST(a_bar_is_empty_or_full_only_when_that_is_so)
{
    AUTO_TEXT Text bars = {0};
    const double loads[] = {0, 1, 50, 99, 100, 250};
    for (size_t at = 0; at < COUNT_OF(loads); at++) {
        view_bar(&bars, loads[at], 100, 4);
        text_add(&bars, " ");
    }
    assert_string_equal(bars.bytes, "···· ■··· ■■·· ■■■· ■■■■ ■■■■ ");
}

static void add_random_text(Text *text, uint64_t *seed)
{
    static const char *const pieces[] = {"a", "word ", "語", "\033", "\n", "\xff", "é", "\xe2\x82"};
    for (int count = random_below(seed, 30); count > 0; count--)
        text_add(text, pieces[random_below(seed, COUNT_OF(pieces))]);
}

TEST(no_text_makes_a_line_too_wide)
{
    uint64_t seed = 1;
    for (int round = 0; round < 500; round++) {
        AUTO_TEXT Text lead = {0}, note = {0};
        add_random_text(&lead, &seed);
        add_random_text(&note, &seed);
        AUTO_VIEW View view = {.columns = 20 + random_below(&seed, 60)};
        AUTO_TABLE Table *table = table_with_ports(1, text_string(&note));
        add_worker(table, text_string(&lead), 0, 1, "");
        table_draw(table, &view);
        view_line(&view, STYLE_BOLD, "%s", text_string(&note));
        view_sentence(&view, text_string(&lead), STYLE_PLAIN, text_string(&note));
        assert_null(strchr(view.text.bytes, '\033'));
        for (char *rest = view.text.bytes; rest;)
            assert_in_range(display_width(strsep(&rest, "\n")), 0, view.columns);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_neighbours_that_say_the_same_fold),
        cmocka_unit_test(numbers_are_gathered_only_in_a_long_table),
        cmocka_unit_test(columns_are_cut_before_they_are_dropped),
        cmocka_unit_test(wide_characters_keep_the_columns_in_line),
        cmocka_unit_test(control_characters_are_spelled_out),
        cmocka_unit_test(colour_does_not_count_as_width),
        cmocka_unit_test(sentences_wrap_under_their_lead),
        cmocka_unit_test(a_bar_is_empty_or_full_only_when_that_is_so),
        cmocka_unit_test(no_text_makes_a_line_too_wide),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
