#include "strategy.h"

static bool spread(const Candidate *candidate, const Candidate *best)
{
    if (candidate->load != best->load)
        return candidate->load < best->load;
    if (candidate->busy != best->busy)
        return candidate->busy < best->busy;
    return candidate->node_load < best->node_load;
}

static bool pack(const Candidate *candidate, const Candidate *best)
{
    if (candidate->load != best->load)
        return candidate->load > best->load;
    if (candidate->busy != best->busy)
        return candidate->busy < best->busy;
    return candidate->node_load > best->node_load;
}

Preference *strategy_preference(StrategyKind kind)
{
    static Preference *const preferences[] = {
        [STRATEGY_SPREAD] = spread,
        [STRATEGY_PACK] = pack,
        [STRATEGY_EXEC] = spread,
    };
    return preferences[kind];
}
