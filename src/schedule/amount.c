#include "amount.h"

int64_t amount_scale(int64_t amount, int64_t numerator, int64_t denominator)
{
    __int128 scaled = (__int128)amount * numerator / denominator;
    return (int64_t)MIN(scaled, INT64_MAX);
}
