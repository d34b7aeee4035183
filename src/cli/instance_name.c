#include "instance_name.h"

#include <string.h>

const char *instance_name(const Invocation *invocation)
{
    if (invocation->name || !invocation->config_path)
        return invocation->name;
    const char *file = basename(invocation->config_path);
    const char *dot = strrchr(file, '.');
    return dot && dot > file ? arena_copy_bytes(invocation->arena, file, (size_t)(dot - file))
                             : file;
}
