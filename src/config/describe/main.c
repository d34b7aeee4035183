/* A tool of the build: `drover-describe WHAT` prints one of the things in describe.h. */
#include "describe.h"

static const struct {
    const char *name;
    void (*describe)(void);
} outputs[] = {
    {"schema", describe_schema},     {"bash", describe_bash}, {"zsh", describe_zsh},
    {"commands", describe_commands}, {"keys", describe_keys},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < COUNT_OF(outputs); i++) {
        if (string_equal(argv[1], outputs[i].name)) {
            outputs[i].describe();
            return fflush(stdout) == 0 ? STATUS_FINE : STATUS_FAILED;
        }
    }
    fputs("usage: drover-describe schema|bash|zsh|commands|keys\n", stderr);
    return STATUS_USAGE;
}
