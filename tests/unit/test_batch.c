/* Batches of random jobs on a virtual clock. */
#include "drover/config/jobs.h"
#include "rig.h"

enum { SEEDS = 150, JOBS = 120, CPUS = 8, CARDS = 3, LICENCES = 3, SLOTS = 6, QUARTERS = 4 };

/* What the test knows of each job, apart from the ledger. */
typedef struct {
    int cpus;     /* in thousandths */
    int quarters; /* of a card; above QUARTERS, whole cards */
    int licences;
    int launches, ends;
    int overtaken; /* by later jobs, while it was the first to wait */
    bool done;
} Known;

static Known known[JOBS + 1];

static bool fits_ever(const Known *job)
{
    return job->cpus <= CPUS * CPU_WHOLE && job->licences <= LICENCES;
}

static void invent_job(uint64_t *seed, Known *job, Text *list)
{
    static const int quarters[] = {0, 1, 1, 2, 3, QUARTERS, 2 * QUARTERS, CARDS * QUARTERS};
    bool large = random_below(seed, 10) == 0;
    if (!large && random_below(seed, 4) == 0) {
        *job = (Known){.cpus = CPUS * CPU_WHOLE / SLOTS, .quarters = 2};
        text_add(list, "plain\n");
        return;
    }
    *job = (Known){.cpus = 250 * (1 + random_below(seed, large ? CPUS * 4 + 3 : 4)),
                   .quarters = quarters[random_below(seed, large ? COUNT_OF(quarters) : 4)],
                   .licences = random_below(seed, large ? LICENCES + 2 : 2)};
    text_format(list,
                "{\"command\": \"sized\", \"cpus\": \"%dm\", \"gpus\": %g, \"resources\": "
                "{\"licence\": %d}}\n",
                job->cpus, (double)job->quarters / QUARTERS, job->licences);
}

static void observe(const Action *action)
{
    if (action->kind == ACTION_JOB_ENDED) {
        known[action->job_end->job.line].ends++;
        known[action->job_end->job.line].done = action->job_end->done;
    }
    if (action->kind != ACTION_LAUNCH)
        return;
    Known *job = &known[action->worker->slot->job.line], *first = &known[1];
    while (first < job && (first->launches > 0 || !fits_ever(first)))
        first++;
    first->overtaken += first < job;
    job->launches++;
}

static void assert_nothing_overdrawn(void)
{
    int cpus = 0, licences = 0, cards[CARDS] = {0};
    LIST_EACH(tree, rig.trees) {
        const Known *job = &known[(*tree)->worker->slot->job.line];
        cpus += job->cpus;
        licences += job->licences;
        assert_int_equal((*tree)->plan->gpus.count, (job->quarters + QUARTERS - 1) / QUARTERS);
        LIST_EACH(card, (*tree)->plan->gpus)
            cards[(*card)->index] += job->quarters < QUARTERS ? job->quarters : QUARTERS;
    }
    assert_in_range(cpus, 0, CPUS * CPU_WHOLE);
    assert_in_range(licences, 0, LICENCES);
    for (int card = 0; card < CARDS; card++)
        assert_in_range(cards[card], 0, QUARTERS);
}

static void start_batch(Arena *arena, const Text *list)
{
    supervisor_free(rig.supervisor);
    rig.supervisor = supervisor_new_batch(0);
    rig.observe = observe;
    rig_use_machine("{'cpus': 8, 'memory': '64G', 'gpus': 3}");
    rig_run_flags("--workers-per-gpu 2 --provide licence=3");
    JobList jobs = {0};
    Error error;
    assert_true(
        jobs_parse(&(JobReader){arena, "jobs", 0}, list->bytes, list->length, &jobs, &error));
    rig_event((Event){.kind = EVENT_JOBS, .jobs = jobs, .flag = true});
    free(jobs.items);
}

static void run_batch(uint64_t seed)
{
    AUTO_TEXT Text list = {0};
    for (int line = 1; line <= JOBS; line++)
        invent_job(&seed, &known[line], &list);
    Arena *arena = arena_new();
    start_batch(arena, &list);
    while (rig.trees.count > 0) {
        assert_nothing_overdrawn();
        FakeTree *tree = rig.trees.items[random_below(&seed, rig.trees.count)];
        rig_end_tree(tree, (ProcessEnd){.code = tree->worker->slot->job.line % 7 == 0});
        rig_settle();
    }
    assert_true(rig.exited);
    for (int line = 1; line <= JOBS; line++) {
        assert_int_equal(known[line].launches, fits_ever(&known[line]));
        assert_int_equal(known[line].ends, 1);
        assert_int_equal(known[line].done, fits_ever(&known[line]) && line % 7 != 0);
        assert_in_range(known[line].overtaken, 0, 2 * SLOTS);
    }
    arena_release(arena);
}

TEST(mixed_jobs_overdraw_nothing_and_each_is_passed_only_so_often)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        rig_open(NULL);
        run_batch(seed);
        rig_close(NULL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mixed_jobs_overdraw_nothing_and_each_is_passed_only_so_often),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
