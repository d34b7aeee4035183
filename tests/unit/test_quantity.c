#include "unit.h"

#include <signal.h>

#include "drover/base/memory.h"
#include "drover/base/quantity.h"

typedef bool Parser(const char *text, int64_t *value, Error *error);

TEST(quantities_are_read_as_people_write_them)
{
    static const struct {
        Parser *parse;
        const char *text;
        int64_t value;
    } cases[] = {
        {quantity_parse_cpus, "2", 2000},
        {quantity_parse_cpus, "0.1", 100},
        {quantity_parse_cpus, " 500m ", 500},
        {quantity_parse_size, "512M", 512 * MEBIBYTE},
        {quantity_parse_size, "4GiB", 4096 * MEBIBYTE},
        {quantity_parse_size, "4gb", 4096 * MEBIBYTE},
        {quantity_parse_size, "4 Gi", 4096 * MEBIBYTE},
        {quantity_parse_size, "1.5G", 1536 * MEBIBYTE},
        {quantity_parse_size, "1e9", 1000000000},
        {quantity_parse_size, "100B", 100},
        {quantity_parse_time, "0", 0},
        {quantity_parse_time, "1.5", 1500},
        {quantity_parse_time, "500ms", 500},
        {quantity_parse_time, "1h30m", 5400000},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error;
        int64_t value = -1;
        assert_true(cases[i].parse(cases[i].text, &value, &error));
        assert_int_equal(value, cases[i].value);
    }
}

TEST(what_is_no_quantity_is_refused)
{
    static const char *const texts[] = {
        "",    "-1", "nan", "inf", "0x10", "1e999",  "1e30", "1,5",
        "4 4", "G",  "4Q",  "4GG", "1m30", "1e-9ms", "1..2", "99999999999999999999999"};
    Parser *parsers[] = {quantity_parse_cpus, quantity_parse_size, quantity_parse_time};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        Error error;
        int64_t value = 0;
        for (size_t j = 0; j < COUNT_OF(parsers); j++)
            assert_false(parsers[j](texts[i], &value, &error));
        assert_false(quantity_parse_integer(texts[i], 0, INT64_MAX, &value, &error));
    }
}

TEST(a_forgotten_unit_is_named)
{
    Error error;
    Bytes size = 0;
    assert_false(quantity_parse_size("512", &size, &error));
    assert_contains(error.message, "write 512M");
}

TEST(signals_go_by_name_or_number)
{
    static const char *const names[] = {"TERM", "SIGTERM", "term", "15"};
    Error error;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        int signal = 0;
        assert_true(quantity_parse_signal(names[i], &signal, &error));
        assert_int_equal(signal, SIGTERM);
    }
    assert_false(quantity_parse_signal("0", &(int){0}, &error));
    assert_false(quantity_parse_signal("TREM", &(int){0}, &error));
}

TEST(labels_are_short)
{
    const struct {
        Label label;
        const char *text;
    } cases[] = {
        {quantity_cpus(2500), "2.5"},
        {quantity_cpus(10000), "10"},
        {quantity_size(0), "0B"},
        {quantity_size(1536 * MEBIBYTE), "1.5G"},
        {quantity_size(1024 * MEBIBYTE - 1), "1G"},
        {quantity_time(0), "0s"},
        {quantity_time(500), "500ms"},
        {quantity_time(600000), "10m"},
        {quantity_time(7500000), "2h5m"},
        {quantity_gpus(GPU_WHOLE / 4), "0.25"},
        {quantity_signal(SIGUSR1), "USR1"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(cases[i].label.text, cases[i].text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantities_are_read_as_people_write_them),
        cmocka_unit_test(what_is_no_quantity_is_refused),
        cmocka_unit_test(a_forgotten_unit_is_named),
        cmocka_unit_test(signals_go_by_name_or_number),
        cmocka_unit_test(labels_are_short),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
