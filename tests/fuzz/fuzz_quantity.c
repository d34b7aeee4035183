/* Quantities, and placeholders. */
#include <inttypes.h>

#include "fuzz.h"
#include "schedule/placeholder.h"

/* What drover prints can be typed back in, and is off by at most 1 part in `precision`. */
static const struct Kind {
    bool (*parse)(const char *text, int64_t *value, Error *error);
    Label (*print)(int64_t value);
    int64_t precision;
} kinds[] = {
    {quantity_parse_cpus, quantity_cpus, INT64_MAX},
    {quantity_parse_size, quantity_size, 19},
    {quantity_parse_time, quantity_time, 19},
};

static void check_kind(const struct Kind *kind, Sample sample)
{
    Error error;
    int64_t value = 0, again = 0;
    if (!kind->parse(sample.string, &value, &error)) {
        fuzz_check_refusal(&error, "");
        return;
    }
    REQUIRE(value >= 0);
    REQUIRE(kind->parse(arena_format(sample.arena, " %s\t", sample.string), &again, &error));
    REQUIRE(again == value);
    REQUIRE(kind->parse(kind->print(value).text, &again, &error));
    REQUIRE(imaxabs(again - value) <= value / kind->precision);
}

static void check_numbers(const char *text)
{
    Error error;
    int64_t value = 0;
    if (quantity_parse_integer(text, -20, 1000, &value, &error))
        REQUIRE(value >= -20 && value <= 1000);
    if (quantity_parse_decimal(text, 1000, 100, &value, &error))
        REQUIRE(value >= 0 && value <= 100 * 1000);
    int signal = 0, again = 0;
    if (quantity_parse_signal(text, &signal, &error))
        REQUIRE(quantity_parse_signal(quantity_signal(signal).text, &again, &error) &&
                again == signal);
}

static void check_placeholders(Sample sample)
{
    Placeholders placeholders = placeholders_for_pool("{index}", 4);
    placeholders_set_index(&placeholders, 2, 8000);
    placeholders.values[PLACEHOLDER_GPU_FRACTION] = GPU_WHOLE / 3;
    const char *filled = placeholders_fill(sample.arena, &placeholders, sample.string);
    REQUIRE(strlen(filled) <= 2 * strlen(sample.string));
    REQUIRE(strchr(sample.string, '}') || filled == sample.string);

    /* What comes before changes nothing, and a value is not filled in again. */
    const char *longer = arena_format(sample.arena, "{pool}{{port}}${port}{port}%s", sample.string);
    longer = placeholders_fill(sample.arena, &placeholders, longer);
    REQUIRE(string_equal(string_after(longer, "{index}{port}${port}8002"), filled));
}

void fuzz_check(Sample sample)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        check_kind(&kinds[i], sample);
    check_numbers(sample.string);
    check_placeholders(sample);
}
