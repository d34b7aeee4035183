#include "allotment.h"

#include <inttypes.h>

#include "drover/base/text.h"

static void explain_cpus(Text *why, const Allotment *allotment, const Pool *pool)
{
    const Usable *usable = allotment->usable;
    const PoolConfig *config = pool->config;
    MilliCpus each = config->request.cpus ? config->request.cpus : config->threads * CPU_WHOLE;
    bool crowded = pool->slots.count == 1 && pool->cpus < (each ? each : CPU_WHOLE);
    MilliCpus had = crowded ? pool->cpus : pool->had;
    if (had == usable->machine->cpus && usable->quota)
        text_format(why, "quota %s", quantity_cpus(had).text);
    else
        text_format(why, "%s CPU%s%s", quantity_cpus(had).text, had == CPU_WHOLE ? "" : "s",
                    had < usable->machine->cpus ? " left" : "");
    if (crowded)
        text_add(why, ", but never fewer than one");
    else if (each)
        text_format(why, ", %s each", quantity_cpus(each).text);
    else
        text_add(why, had % CPU_WHOLE ? ", rounded down" : ", one each");
}

static void explain_cards(Text *why, const Allotment *allotment, const Pool *pool)
{
    const CardRequest *request = &pool->cards;
    if (pool->names_cards) {
        text_add(why, "as many as fit the cards that " MASK_VARIABLE " names");
        return;
    }
    int cards = request->allowed.count;
    text_format(why, "%d%s GPU%s, ", cards,
                cards < allotment->usable->gpus.count ? " matching" : "", string_plural(cards));
    if (request->share > 0)
        text_format(why, "%s each", quantity_gpus(request->share * request->count).text);
    if (request->share > 0 && request->memory > 0)
        text_add(why, " with ");
    if (request->memory > 0)
        text_format(why, "%s of a card's memory%s", quantity_size(request->memory).text,
                    request->share > 0 ? "" : " each");
    LIST_EACH(other, allotment->pools)
        if (other != pool && allotment_count(other) > 0 &&
            (other->cards.count > 0 || other->names_cards)) {
            text_add(why, ", beside other pools");
            break;
        }
}

static void explain_auto(Text *why, const Allotment *allotment, const Pool *pool)
{
    const Claim *stopper = pool->stopper;
    if (!stopper)
        explain_cards(why, allotment, pool);
    else if (stopper->kind == CLAIM_CPUS)
        explain_cpus(why, allotment, pool);
    else if (stopper->kind == CLAIM_MEMORY)
        text_format(why, "%s of memory%s, %s each", quantity_size(pool->had).text,
                    pool->had < allotment->usable->machine->memory ? " left" : "",
                    quantity_size(stopper->amount).text);
    else
        text_format(why, "%" PRId64 " of \"%s\", %" PRId64 " each", pool->had, stopper->name,
                    stopper->amount);
}

const char *explain_count(const Allotment *allotment, const Pool *pool)
{
    static const char *const sources[] = {
        [COUNT_STATED] = "as stated",
        [COUNT_MAPPED] = "one for each entry of the worker env map",
        [COUNT_ANSWERED] = "as its strategy answered",
        [COUNT_STANDING] = "as it is scaled",
    };
    int count = allotment_wanted(pool);
    AUTO_TEXT Text why = {0};
    text_format(&why, "%d worker%s: ", count, string_plural(count));
    if (pool->source != COUNT_AUTO)
        text_add(&why, sources[pool->source]);
    else if (pool->missing.count > 0)
        text_add(&why, "the least for `auto`");
    else
        explain_auto(&why, allotment, pool);
    if (pool->missing.count > 0)
        text_add(&why, ", which does not fit");
    return arena_copy_string(allotment->arena, why.bytes);
}
