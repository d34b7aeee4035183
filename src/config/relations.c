#include "relations.h"

#include "drover/base/limits.h"
#include "drover/base/text.h"
#include "nearest.h"

typedef struct {
    const Config *config;
    const PoolPlaces *places;
    int trail[LIMIT_POOLS]; /* the pools being visited, outermost first */
    int depth;
    bool cleared[LIMIT_POOLS];
    Error *error;
} Walk;

static bool refuse_unknown(const Walk *walk, int from, const char *name)
{
    Nearest nearest = {.typed = name};
    LIST_EACH(pool, walk->config->pools)
        nearest_offer(&nearest, pool->name);
    return error_set(walk->error, STATUS_USAGE,
                     "%s: there is no pool \"%.80s\"; the nearest is \"%s\"",
                     walk->places[from].after, name, nearest.best);
}

static bool refuse_circle(const Walk *walk, int start)
{
    const PoolConfig *pools = walk->config->pools.items;
    AUTO_TEXT Text circle = {0};
    for (int i = start; i < walk->depth; i++)
        text_format(&circle, "%s after ", pools[walk->trail[i]].name);
    return error_set(walk->error, STATUS_USAGE, "%s: pools wait in a circle (%s%s); remove a link",
                     walk->places[walk->trail[walk->depth - 1]].after, text_string(&circle),
                     pools[walk->trail[start]].name);
}

static bool visit(Walk *walk, int index)
{
    if (walk->cleared[index])
        return true;
    for (int i = 0; i < walk->depth; i++)
        if (walk->trail[i] == index)
            return refuse_circle(walk, i);
    walk->trail[walk->depth++] = index;
    LIST_EACH(name, walk->config->pools.items[index].after) {
        const PoolConfig *earlier = config_pool(walk->config, *name);
        if (!earlier)
            return refuse_unknown(walk, index, *name);
        if (!visit(walk, (int)(earlier - walk->config->pools.items)))
            return false;
    }
    walk->depth--;
    walk->cleared[index] = true;
    return true;
}

static bool addresses_collide(Address left, Address right)
{
    return left.kind != ADDRESS_NONE && string_equal(left.text, right.text);
}

static bool check_listen(const Config *config, int index, const char *place, Error *error)
{
    Address address = config->pools.items[index].listen;
    if (addresses_collide(address, config->metrics))
        return error_set(error, STATUS_USAGE, "%s: %s is also the metrics address; choose another",
                         place, address.text);
    for (int other = 0; other < index; other++)
        if (addresses_collide(address, config->pools.items[other].listen))
            return error_set(error, STATUS_USAGE, "%s: pool %s listens on %s too; choose another",
                             place, config->pools.items[other].name, address.text);
    return true;
}

bool relations_check(const Config *config, const PoolPlaces *places, Error *error)
{
    Walk walk = {.config = config, .places = places, .error = error};
    if (config->metrics.kind != ADDRESS_NONE && config->metrics.kind != ADDRESS_TCP)
        return error_set(error, STATUS_USAGE,
                         "metrics: %s is not a TCP address; write PORT or HOST:PORT",
                         config->metrics.text);
    for (int index = 0; index < config->pools.count; index++)
        if (!visit(&walk, index) || !check_listen(config, index, places[index].listen, error))
            return false;
    return true;
}
