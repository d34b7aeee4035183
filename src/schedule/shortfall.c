#include "allotment.h"

#include <inttypes.h>

#include "amount.h"
#include "drover/base/text.h"

static void add_missing(Allotment *allotment, Pool *pool, const char *resource, double amount,
                        const char *message)
{
    LIST_PUSH(allotment->arena, &pool->missing, (Missing){resource, amount, message});
}

/* "3 workers need", "1 worker needs". */
static const char *workers_need(Allotment *allotment, int workers)
{
    return arena_format(allotment->scratch, "%d worker%s need%s", workers, string_plural(workers),
                        workers == 1 ? "s" : "");
}

static const char *describe_amount(Allotment *allotment, const Claim *claim, int64_t amount)
{
    Arena *scratch = allotment->scratch;
    if (claim->kind == CLAIM_CPUS)
        return arena_format(scratch, "%s CPU%s", quantity_cpus(amount).text,
                            amount > CPU_WHOLE || amount == 0 ? "s" : "");
    if (claim->kind == CLAIM_MEMORY)
        return arena_format(scratch, "%s of memory", quantity_size(amount).text);
    return arena_format(scratch, "%" PRId64 " of \"%s\"", amount, claim->name);
}

static void check_claim(Allotment *allotment, Pool *pool, const Claim *claim, int workers)
{
    int64_t needed = amount_scale(claim->amount, workers, 1);
    int64_t left = MAX(0, ledger_left(allotment->ledger, claim));
    if (needed <= left)
        return;
    const char *message = arena_format(
        allotment->arena, "%s missing: %s %s, with %s left",
        describe_amount(allotment, claim, needed - left), workers_need(allotment, workers),
        describe_amount(allotment, claim, needed), describe_amount(allotment, claim, left));
    double amount = (double)(needed - left);
    if (claim->kind == CLAIM_CPUS)
        add_missing(allotment, pool, "cpus", amount / CPU_WHOLE, message);
    else
        add_missing(allotment, pool, claim->kind == CLAIM_MEMORY ? "memory" : claim->name, amount,
                    message);
}

static const char *describe_value(Allotment *allotment, const Resource *resource)
{
    if (!resource)
        return "not provided";
    if (resource->kind == RESOURCE_FLAG)
        return resource->count ? "true" : "false";
    if (resource->kind == RESOURCE_LABEL)
        return arena_format(allotment->scratch, "\"%s\"", resource->label);
    return arena_format(allotment->scratch, "%" PRId64, resource->count);
}

static void check_flag_or_label(Allotment *allotment, Pool *pool, const Resource *wanted)
{
    if (wanted->kind == RESOURCE_COUNT || (wanted->kind == RESOURCE_FLAG && !wanted->count))
        return;
    const Resource *provided = usable_resource(allotment->usable, wanted->name);
    if (provided && provided->kind == wanted->kind &&
        (wanted->kind == RESOURCE_FLAG ? provided->count
                                       : string_equal(provided->label, wanted->label)))
        return;
    add_missing(allotment, pool, wanted->name, 1,
                arena_format(allotment->arena, "\"%s\" must be %s, but here it is %s", wanted->name,
                             describe_value(allotment, wanted),
                             describe_value(allotment, provided)));
}

void shortfall_check_requests(Allotment *allotment, Pool *pool, int workers)
{
    LIST_EACH(claim, pool->claims)
        check_claim(allotment, pool, claim, workers);
    LIST_EACH(resource, pool->config->request.resources)
        check_flag_or_label(allotment, pool, resource);
}

static void miss_gpus(Allotment *allotment, Pool *pool, GpuShare share, const char *cause)
{
    add_missing(allotment, pool, "gpus", (double)share / GPU_WHOLE,
                arena_format(allotment->arena, "%s GPU%s missing: %s", quantity_gpus(share).text,
                             share > GPU_WHOLE ? "s" : "", cause));
}

static bool report_withheld(Allotment *allotment, Pool *pool)
{
    IntList indices = {0};
    LIST_EACH(slot, pool->slots)
        LIST_EACH(gpu, slot->mask.withheld)
            if (!int_list_contains(indices, (*gpu)->index))
                LIST_PUSH(allotment->scratch, &indices, (*gpu)->index);
    if (indices.count == 0)
        return false;
    int_list_sort(indices);
    AUTO_TEXT Text cause = {0};
    text_format(&cause, "its " MASK_VARIABLE " names card%s ", string_plural(indices.count));
    text_add_ranges(&cause, indices);
    text_add(&cause, ", which the inherited " MASK_VARIABLE " or `overrides` hides");
    miss_gpus(allotment, pool, indices.count * GPU_WHOLE, cause.bytes);
    return true;
}

/* The cards that the first worker without a seat could have had. */
static IntList refused_cards(const Pool *pool, bool *named)
{
    LIST_EACH(slot, pool->slots)
        if (slot->mask.cards.count > 0 && slot->seats.count == 0) {
            *named = true;
            return slot->mask.cards;
        }
    return pool->cards.allowed;
}

/* Reports the cards' memory, if with more of it one more worker would have had a seat. */
static bool report_memory(Allotment *allotment, Pool *pool, IntList cards, int unseated)
{
    const CardRequest *request = &pool->cards;
    int short_cards = 0, roomy_cards = 0;
    Bytes most = 0;
    LIST_EACH(position, cards) {
        const Card *card = &allotment->cards.cards.items[*position];
        Seat seat = cards_seat(&allotment->cards, request, *position);
        roomy_cards += cards_have_room(&allotment->cards, seat);
        if (seat.memory > card->memory_left && (request->share == 0 || seat.share <= card->left)) {
            short_cards++;
            most = MAX(most, card->memory_left);
        }
    }
    if (short_cards == 0 || short_cards + roomy_cards < request->count)
        return false;
    int64_t seats = MAX(1, (int64_t)unseated * request->count - roomy_cards);
    Bytes missing = amount_scale(request->memory, seats, 1) - most;
    add_missing(allotment, pool, "gpu_memory", (double)missing,
                arena_format(allotment->arena,
                             "%s of GPU memory missing: %s %s on a card, with at most %s left",
                             quantity_size(missing).text, workers_need(allotment, unseated),
                             quantity_size(request->memory).text, quantity_size(most).text));
    return true;
}

static const char *describe_no_cards(Allotment *allotment, const PoolConfig *config)
{
    const Usable *usable = allotment->usable;
    if (usable->gpus.count == 0)
        return usable->withheld.count > 0 ? "the inherited " MASK_VARIABLE
                                            " or `overrides` hides every card"
                                          : "this machine has no GPU";
    if (config->gpu_model)
        return arena_format(allotment->scratch, "no usable card%s has \"%s\" in its name",
                            config->gpu_ids.count > 0 ? " in `gpu_ids`" : "", config->gpu_model);
    return config->gpu_ids.count > 0 ? "no card in `gpu_ids` is usable"
                                     : "a worker can use only one MIG instance";
}

static void report_share(Allotment *allotment, Pool *pool, int unseated)
{
    const CardRequest *request = &pool->cards;
    int free = 0;
    bool exclusive = false;
    LIST_EACH(card, request->allowed) {
        free += cards_have_room(&allotment->cards, cards_seat(&allotment->cards, request, *card));
        exclusive |= allotment->usable->gpus.items[*card]->exclusive;
    }
    GpuShare share = request->share ? request->share : GPU_WHOLE;
    GpuShare missing = request->share ? ((int64_t)unseated * request->count - free) * share : share;
    int workers = pool->slots.count - pool->kept;
    AUTO_TEXT Text cause = {0};
    if (request->allowed.count == 0)
        text_add(&cause, describe_no_cards(allotment, pool->config));
    else if (request->share == GPU_WHOLE)
        text_format(&cause, "%s %" PRId64 ", with %" PRId64 " free",
                    workers_need(allotment, workers), (int64_t)workers * request->count,
                    (int64_t)workers * request->count - missing / GPU_WHOLE);
    else
        text_format(&cause, "no card has %s left for %d of %d worker%s%s",
                    request->share ? quantity_gpus(share).text : "room", unseated, workers,
                    string_plural(workers),
                    exclusive ? " (a card in exclusive compute mode takes only one)" : "");
    miss_gpus(allotment, pool, missing, cause.bytes);
}

void shortfall_report_cards(Allotment *allotment, Pool *pool, int unseated)
{
    const CardRequest *request = &pool->cards;
    if (allotment->usable->driver_error) {
        bool stated = request->share > 0 && !request->automatic;
        double cards = (double)request->share / GPU_WHOLE * request->count * unseated;
        add_missing(allotment, pool, "gpus", stated ? cards : 1, allotment->usable->driver_error);
        return;
    }
    bool named = false;
    IntList cards = refused_cards(pool, &named);
    if (report_withheld(allotment, pool) || report_memory(allotment, pool, cards, unseated))
        return;
    if (named)
        miss_gpus(allotment, pool, GPU_WHOLE,
                  "other workers hold all of a card that its " MASK_VARIABLE " names");
    else
        report_share(allotment, pool, unseated);
}
