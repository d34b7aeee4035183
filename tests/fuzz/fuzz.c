#include "fuzz.h"

#include <stdio.h>
#include <unistd.h>

#include "machine/building.h"

#define BOM "\xEF\xBB\xBF"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_ARENA Arena *arena = arena_new();
    /* On the heap, since the sanitizer does not see the bounds of what is inside an arena. */
    AUTO_FREE char *string = strndup((const char *)data, size);
    fuzz_check((Sample){(const char *)data, size, string, arena});
    return 0;
}

void fuzz_fail(const char *file, int line, const char *property)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, property);
    abort();
}

void fuzz_check_refusal(const Error *error, const char *place)
{
    REQUIRE(error->status == STATUS_USAGE);
    const char *cause = string_after(error->message, place);
    REQUIRE(cause && *cause);
}

const char *fuzz_save_on_windows(Sample sample)
{
    if (strlen(sample.string) < sample.length || strchr(sample.string, '\r') ||
        string_after(sample.string, BOM))
        return NULL;
    AUTO_TEXT Text saved = {0};
    text_add(&saved, BOM);
    for (const char *at = sample.string; *at; at++) {
        text_add(&saved, *at == '\n' ? "\r" : "");
        text_append(&saved, at, 1);
    }
    return arena_copy_string(sample.arena, saved.bytes);
}

void fuzz_fill_file(int file, const char *bytes, size_t length)
{
    REQUIRE(pwrite(file, bytes, length, 0) == (ssize_t)length);
    REQUIRE(ftruncate(file, (off_t)length) == 0);
}

Machine *fuzz_new_machine(Arena *arena)
{
    Machine *machine = machine_new();
    arena_hold(arena, machine->arena);
    arena_release(machine->arena);
    return machine;
}
