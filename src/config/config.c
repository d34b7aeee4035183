#include "drover/config/config.h"

#include "drover/base/text.h"

const PoolConfig *config_pool(const Config *config, const char *name)
{
    LIST_EACH(pool, config->pools)
        if (string_equal(pool->name, name))
            return pool;
    return NULL;
}

bool command_is_set(Command command)
{
    return command.line || command.words.count > 0;
}
