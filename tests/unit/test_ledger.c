#include "unit.h"

#include "drover/schedule/ledger.h"

#define CLAIMS(...) \
    ((ClaimList){(Claim[]){__VA_ARGS__}, (int)COUNT_OF(((Claim[]){__VA_ARGS__})), 0})

TEST(every_account_must_cover_its_claim)
{
    Ledger *ledger = ledger_new();
    ledger_set_capacity(ledger, CLAIMS({CLAIM_CPUS, "", 4}, {CLAIM_GPU, "0", 2}));
    assert_true(ledger_fits(ledger, CLAIMS({CLAIM_CPUS, "", 4}, {CLAIM_GPU, "0", 2})));
    assert_false(ledger_fits(ledger, CLAIMS({CLAIM_CPUS, "", 1}, {CLAIM_GPU, "0", 3})));
    assert_false(ledger_fits(ledger, CLAIMS({CLAIM_GPU, "1", 1})));
    assert_false(ledger_fits(ledger, CLAIMS({CLAIM_RESOURCE, "0", 1})));
    ledger_free(ledger);
}

TEST(a_new_capacity_keeps_what_is_taken)
{
    Ledger *ledger = ledger_new();
    Claim licences = {CLAIM_RESOURCE, "licence", 2};
    ledger_set_capacity(ledger, CLAIMS(licences));
    ledger_take(ledger, CLAIMS(licences));
    ledger_set_capacity(ledger, CLAIMS({CLAIM_CPUS, "", 1}));
    assert_int_equal(ledger_left(ledger, &licences), -2);
    ledger_give_back(ledger, CLAIMS(licences));
    assert_int_equal(ledger_left(ledger, &licences), 0);
    ledger_free(ledger);
}

TEST(a_port_is_held_once)
{
    Ledger *ledger = ledger_new();
    ClaimList port = CLAIMS({CLAIM_PORT, "8000", 1});
    assert_true(ledger_fits(ledger, port));
    ledger_take(ledger, port);
    ledger_set_capacity(ledger, (ClaimList){0});
    assert_false(ledger_fits(ledger, port));
    ledger_give_back(ledger, port);
    assert_true(ledger_fits(ledger, port));
    ledger_free(ledger);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_account_must_cover_its_claim),
        cmocka_unit_test(a_new_capacity_keeps_what_is_taken),
        cmocka_unit_test(a_port_is_held_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
