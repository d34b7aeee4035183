#include "placeholder.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "drover/base/text.h"

enum { LISTEN_DESCRIPTOR = 3, FRACTION_STEPS = 10000 };

static const char *const spellings[PLACEHOLDER_COUNT] = {
    [PLACEHOLDER_INDEX] = "{index}",
    [PLACEHOLDER_NUMBER] = "{number}",
    [PLACEHOLDER_POOL] = "{pool}",
    [PLACEHOLDER_WORKERS] = "{workers}",
    [PLACEHOLDER_THREADS] = "{threads}",
    [PLACEHOLDER_MEMORY] = "{memory}",
    [PLACEHOLDER_MEMORY_MB] = "{memory_mb}",
    [PLACEHOLDER_GPUS] = "{gpus}",
    [PLACEHOLDER_GPU_FRACTION] = "{gpu_fraction}",
    [PLACEHOLDER_PORT] = "{port}",
    [PLACEHOLDER_FD] = "{fd}",
};

Placeholders placeholders_for_pool(const char *pool, int workers)
{
    Placeholders placeholders = {.pool = pool};
    for (int i = 0; i < PLACEHOLDER_COUNT; i++)
        placeholders.values[i] = PLACEHOLDER_UNKNOWN;
    placeholders.values[PLACEHOLDER_WORKERS] = workers;
    placeholders.values[PLACEHOLDER_FD] = LISTEN_DESCRIPTOR;
    return placeholders;
}

void placeholders_set_index(Placeholders *placeholders, int index, int first_port)
{
    placeholders->values[PLACEHOLDER_INDEX] = index;
    placeholders->values[PLACEHOLDER_NUMBER] = index + 1;
    placeholders->values[PLACEHOLDER_PORT] = first_port ? first_port + index : PLACEHOLDER_UNKNOWN;
}

Label placeholder_fraction(GpuShare share)
{
    Label label;
    int64_t steps = share / (GPU_WHOLE / FRACTION_STEPS);
    snprintf(label.text, sizeof label.text, "%g", (double)steps / FRACTION_STEPS);
    return label;
}

/* The placeholder that `text` starts with, or PLACEHOLDER_COUNT. */
static Placeholder find_placeholder(const char *text)
{
    Placeholder found = 0;
    while (found < PLACEHOLDER_COUNT && !string_after(text, spellings[found]))
        found++;
    return found;
}

static void add_value(Text *out, Placeholders *placeholders, Placeholder placeholder)
{
    int64_t value = placeholders->values[placeholder];
    if (placeholder == PLACEHOLDER_POOL) {
        text_add(out, placeholders->pool);
    } else if (value == PLACEHOLDER_UNKNOWN) {
        placeholders->met_unknown = true;
        text_add(out, spellings[placeholder]);
    } else if (placeholder == PLACEHOLDER_GPU_FRACTION) {
        text_add(out, placeholder_fraction(value).text);
    } else {
        text_format(out, "%" PRId64, value);
    }
}

/* Through the brace that closes the one at `text`, or to the end. */
static size_t braced_length(const char *text)
{
    size_t length = 0;
    int depth = 0;
    do {
        depth += (text[length] == '{') - (text[length] == '}');
        length++;
    } while (depth > 0 && text[length]);
    return length;
}

/* Writes what the brace at `text` begins, and returns how much of `text` that was. */
static size_t add_braced(Text *out, Placeholders *placeholders, const char *text)
{
    Placeholder found = find_placeholder(text);
    if (found < PLACEHOLDER_COUNT) {
        add_value(out, placeholders, found);
        return strlen(spellings[found]);
    }
    found = find_placeholder(text + 1);
    if (found < PLACEHOLDER_COUNT && text[1 + strlen(spellings[found])] == '}') {
        text_add(out, spellings[found]);
        return strlen(spellings[found]) + 2;
    }
    text_add(out, "{");
    return 1;
}

const char *placeholders_fill(Arena *arena, Placeholders *placeholders, const char *text)
{
    if (!text || !strchr(text, '{'))
        return text;
    AUTO_TEXT Text out = {0};
    const char *rest = text;
    for (const char *brace; (brace = strchr(rest, '{'));) {
        bool shell_variable = brace > text && brace[-1] == '$';
        const char *typed_end = shell_variable ? brace + braced_length(brace) : brace;
        text_append(&out, rest, (size_t)(typed_end - rest));
        rest = shell_variable ? typed_end : brace + add_braced(&out, placeholders, brace);
    }
    text_add(&out, rest);
    return string_equal(out.bytes, text) ? text : arena_copy_bytes(arena, out.bytes, out.length);
}
