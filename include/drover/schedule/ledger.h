/* The account of what is handed out. Planning and supervision keep theirs with the same code. */
#pragma once

#include "drover/base/list.h"

typedef enum {
    CLAIM_CPUS,
    CLAIM_MEMORY,
    CLAIM_GPU,        /* named by the card's token */
    CLAIM_GPU_MEMORY, /* likewise */
    CLAIM_RESOURCE,   /* a named count */
    CLAIM_PORT,       /* named by its number; every port has a capacity of 1 */
} ClaimKind;

typedef struct {
    ClaimKind kind;
    const char *name; /* "" for CPUs and memory */
    int64_t amount;
} Claim;

/* Names each account at most once. */
typedef LIST(Claim) ClaimList;

typedef struct Ledger Ledger;

Ledger *ledger_new(void);
void ledger_free(Ledger *ledger);

/* Replaces all capacities and keeps what is taken. An account that is not listed has none. */
void ledger_set_capacity(Ledger *ledger, ClaimList capacity);
/* What is left in the claim's account; negative if its capacity shrank below what is taken. */
int64_t ledger_left(const Ledger *ledger, const Claim *claim);
bool ledger_fits(const Ledger *ledger, ClaimList claims);
void ledger_take(Ledger *ledger, ClaimList claims);
void ledger_give_back(Ledger *ledger, ClaimList claims);

/* The claim in `claims` on the same account as `claim`, or NULL. */
const Claim *claim_find(ClaimList claims, const Claim *claim);
