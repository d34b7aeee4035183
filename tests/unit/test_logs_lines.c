#include "unit.h"

#include <string.h>

#include "drover/base/limits.h"
#include "logs/format.h"

static Span span(const char *string)
{
    return (Span){string, strlen(string)};
}

static void assert_span(Span actual, const char *expected)
{
    assert_int_equal(actual.length, strlen(expected));
    assert_memory_equal(actual.bytes, expected, actual.length);
}

TEST(lines_end_at_lf_cr_or_crlf)
{
    LineCursor cursor = lines_begin(span("a\nb\r\nc\rd\n\n\r\ne"));
    const char *expected[] = {"a", "b", "c", "d", "", "", "e"};
    Span line;
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_true(lines_next(&cursor, &line));
        assert_span(line, expected[i]);
    }
    assert_false(lines_next(&cursor, &line));
    assert_int_equal(lines_count(span("a\r")), 1);
    assert_int_equal(lines_complete_length(span("a\nb\rc")), 4);
}

TEST(a_long_line_is_cut_between_characters)
{
    for (int offset = 0; offset < 4; offset++) {
        AUTO_TEXT Text text = {0};
        text_append(&text, "xxx", (size_t)offset);
        while (text.length < 2 * LIMIT_LOG_LINE + 100)
            text_add(&text, "\xF0\x9F\x90\x91");
        Span all = {text.bytes, text.length}, line;
        size_t total = 0;
        for (LineCursor cursor = lines_begin(all); lines_next(&cursor, &line);) {
            assert_in_range(line.length, 1, LIMIT_LOG_LINE);
            assert_int_equal((unsigned char)line.bytes[line.length - 1], 0x91);
            total += line.length;
        }
        assert_int_equal(total, all.length);
        assert_int_equal(lines_complete_length(all), all.length - line.length);
    }
}

TEST(a_line_of_exactly_the_limit_stays_whole)
{
    AUTO_TEXT Text text = {0};
    text_format(&text, "%*s\r\n", LIMIT_LOG_LINE, "");
    assert_int_equal(lines_complete_length((Span){text.bytes, LIMIT_LOG_LINE}), 0);
    assert_int_equal(lines_count((Span){text.bytes, text.length}), 1);
}

TEST(a_tail_begins_with_a_line_or_else_a_character)
{
    assert_span(lines_tail(span("one\ntwo\r\nsix\n"), 9), "two\r\nsix\n");
    assert_span(lines_tail(span("one\ntwo\r\nsix\n"), 8), "six\n");
    assert_span(lines_tail(span("one\ntwo\r\nsix\n"), 5), "six\n");
    assert_span(lines_tail(span("ééééé\n"), 6), "éé\n");
}

TEST(the_formats_carry_stamp_and_tag)
{
    LogChunk chunk = {span("a\"\xff\n"),      "api", INT64_C(1798894800023), 2, 5, 77,
                      .stream = STREAM_STDERR};
    AUTO_TEXT Text text = {0}, json = {0};
    log_format_text(&text, &chunk, true);
    assert_string_equal(text.bytes, "2027-01-02T13:00:00.023Z api:2 | a\"\xff\n");
    log_format_json(&json, &chunk);
    assert_string_equal(json.bytes,
                        "{\"time\":\"2027-01-02T13:00:00.023Z\",\"pool\":\"api\",\"index\":2,"
                        "\"rank\":5,\"pid\":77,\"stream\":\"stderr\",\"message\":\"a\\\"�\"}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lines_end_at_lf_cr_or_crlf),
        cmocka_unit_test(a_long_line_is_cut_between_characters),
        cmocka_unit_test(a_line_of_exactly_the_limit_stays_whole),
        cmocka_unit_test(a_tail_begins_with_a_line_or_else_a_character),
        cmocka_unit_test(the_formats_carry_stamp_and_tag),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
