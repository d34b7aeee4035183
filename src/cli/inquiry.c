#include "inquiry.h"

#include "drover/planner/planner.h"
#include "instance_name.h"

typedef struct {
    uv_loop_t loop;
    Spawner *spawner;
    Planner *planner;
    const Plan *plan;
    const Machine *machine;
    Error *error;
} Inquiry;

static bool inquiry_open(Inquiry *inquiry, const Invocation *invocation)
{
    int failure = handle_open_loop(&inquiry->loop);
    if (failure < 0)
        return error_set(inquiry->error, STATUS_FAILED, "cannot start the event loop: %s",
                         uv_strerror(failure));
    inquiry->spawner = spawner_open(&inquiry->loop, inquiry->error);
    if (!inquiry->spawner) {
        uv_loop_close(&inquiry->loop);
        return false;
    }
    inquiry->planner = planner_open(&inquiry->loop, inquiry->spawner, instance_name(invocation),
                                    invocation->machine_path);
    return true;
}

/* Runs until the answer has stopped the loop, and then closes everything. */
static void inquiry_wait(Inquiry *inquiry)
{
    uv_run(&inquiry->loop, UV_RUN_DEFAULT);
    planner_close(inquiry->planner);
    spawner_close(inquiry->spawner);
    uv_run(&inquiry->loop, UV_RUN_DEFAULT);
    uv_loop_close(&inquiry->loop);
}

static void answered(Inquiry *inquiry, Arena *result, const Error *error)
{
    if (result)
        arena_retain(result);
    else
        *inquiry->error = *error;
    uv_stop(&inquiry->loop);
}

static void on_plan(void *context, const Plan *plan, const Error *error)
{
    Inquiry *inquiry = context;
    inquiry->plan = plan;
    answered(inquiry, plan ? plan->arena : NULL, error);
}

static void on_machine(void *context, const Machine *machine, const Error *error)
{
    Inquiry *inquiry = context;
    inquiry->machine = machine;
    answered(inquiry, machine ? machine->arena : NULL, error);
}

const Plan *inquiry_plan(const Invocation *invocation, const Config *config, Error *error)
{
    Inquiry inquiry = {.error = error};
    if (!inquiry_open(&inquiry, invocation))
        return NULL;
    PlanRequest request = {.config = config, .preview = true};
    planner_plan(inquiry.planner, request, on_plan, &inquiry);
    inquiry_wait(&inquiry);
    return inquiry.plan;
}

const Machine *inquiry_machine(const Invocation *invocation, Error *error)
{
    Inquiry inquiry = {.error = error};
    if (!inquiry_open(&inquiry, invocation))
        return NULL;
    planner_look(inquiry.planner, on_machine, &inquiry);
    inquiry_wait(&inquiry);
    return inquiry.machine;
}
