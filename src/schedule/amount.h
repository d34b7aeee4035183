/* Arithmetic on the ledger's integers. */
#pragma once

#include <stdint.h>
#include <sys/param.h> /* MIN and MAX */

#define THOUSANDTHS INT64_C(1000)

/* floor(amount * numerator / denominator), which saturates where it would overflow. */
int64_t amount_scale(int64_t amount, int64_t numerator, int64_t denominator);
