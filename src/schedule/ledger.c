#include "drover/schedule/ledger.h"

#include <string.h>
#include <uthash.h>

#include "drover/base/text.h"

typedef struct {
    int64_t capacity, taken;
    UT_hash_handle hh;
    char name[];
} Account;

struct Ledger {
    Account *accounts[CLAIM_PORT + 1]; /* by kind, then by name */
};

Ledger *ledger_new(void)
{
    return NEW(Ledger);
}

void ledger_free(Ledger *ledger)
{
    if (!ledger)
        return;
    for (size_t kind = 0; kind < COUNT_OF(ledger->accounts); kind++) {
        Account *account = ledger->accounts[kind];
        HASH_CLEAR(hh, ledger->accounts[kind]);
        while (account) {
            Account *next = account->hh.next;
            free(account);
            account = next;
        }
    }
    free(ledger);
}

static Account *find_account(const Ledger *ledger, const Claim *claim)
{
    Account *account = NULL;
    HASH_FIND_STR(ledger->accounts[claim->kind], claim->name, account);
    return account;
}

static int64_t unlisted_capacity(ClaimKind kind)
{
    return kind == CLAIM_PORT ? 1 : 0;
}

static Account *open_account(Ledger *ledger, const Claim *claim)
{
    Account *account = find_account(ledger, claim);
    if (account)
        return account;
    size_t size = strlen(claim->name) + 1;
    account = memory_allocate(1, sizeof(Account) + size);
    memcpy(account->name, claim->name, size);
    account->capacity = unlisted_capacity(claim->kind);
    HASH_ADD_STR(ledger->accounts[claim->kind], name, account);
    return account;
}

void ledger_set_capacity(Ledger *ledger, ClaimList capacity)
{
    for (size_t kind = 0; kind < COUNT_OF(ledger->accounts); kind++)
        for (Account *account = ledger->accounts[kind]; account; account = account->hh.next)
            account->capacity = unlisted_capacity((ClaimKind)kind);
    LIST_EACH(claim, capacity)
        open_account(ledger, claim)->capacity = claim->amount;
}

int64_t ledger_left(const Ledger *ledger, const Claim *claim)
{
    const Account *account = find_account(ledger, claim);
    return account ? account->capacity - account->taken : unlisted_capacity(claim->kind);
}

bool ledger_fits(const Ledger *ledger, ClaimList claims)
{
    LIST_EACH(claim, claims)
        if (claim->amount > ledger_left(ledger, claim))
            return false;
    return true;
}

void ledger_take(Ledger *ledger, ClaimList claims)
{
    LIST_EACH(claim, claims)
        open_account(ledger, claim)->taken += claim->amount;
}

void ledger_give_back(Ledger *ledger, ClaimList claims)
{
    LIST_EACH(claim, claims)
        open_account(ledger, claim)->taken -= claim->amount;
}

const Claim *claim_find(ClaimList claims, const Claim *claim)
{
    LIST_EACH(candidate, claims)
        if (candidate->kind == claim->kind && string_equal(candidate->name, claim->name))
            return candidate;
    return NULL;
}
