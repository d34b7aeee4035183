#include "instance_name.h"

#include <string.h>
#include <unistd.h>

const char *instance_name(const Invocation *invocation)
{
    if (invocation->name || !invocation->config_path)
        return invocation->name;
    const char *file = basename(invocation->config_path);
    const char *dot = strrchr(file, '.');
    return dot && dot > file ? arena_copy_bytes(invocation->arena, file, (size_t)(dot - file))
                             : file;
}

const char *instance_name_to_run(const Invocation *invocation)
{
    const char *name = instance_name(invocation);
    return name ? name : arena_format(invocation->arena, "run-%d", getpid());
}
