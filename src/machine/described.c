/* Machines that a file describes. */
#include "drover/machine/discovery.h"

#include <string.h>

#include "building.h"
#include "drover/base/input.h"
#include "drover/base/limits.h"

Machine *machine_read(const char *path, Error *error)
{
    AUTO_TEXT Text text = {0};
    if (!input_read(path, LIMIT_FILE_SIZE, &text, error))
        return NULL;
    Machine *machine = machine_new();
    machine->driver = DRIVER_ANSWERED;
    const char *content = text_string(&text);
    const char *start = content + strspn(content, " \t\r\n");
    if (*start == '<' ? machine_fill_from_xml(machine, start, path, error)
                      : machine_fill_from_json(machine, content, text.length, path, error))
        return machine;
    arena_release(machine->arena);
    return NULL;
}
