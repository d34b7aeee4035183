#include "commands.h"
#include "drover/control/report.h"
#include "inquiry.h"
#include "plan_view.h"

static void print_plan(const Plan *plan, bool json)
{
    if (json) {
        report_plan(stdout, plan);
        return;
    }
    AUTO_VIEW View view = view_for(stdout);
    plan_view_draw(&view, plan);
    view_print(&view, stdout);
}

static int show_plan(const Plan *plan, bool json)
{
    print_plan(plan, json);
    LIST_EACH(note, plan->machine->notes)
        view_complain("note", *note);
    LIST_EACH(warning, plan->warnings)
        view_complain("warning", *warning);
    if (plan->fits)
        return STATUS_FINE;
    Error error;
    plan_shortfall(plan, &error);
    return view_error(&error);
}

int command_plan(const Invocation *invocation)
{
    Error error;
    const Config *config = config_load(invocation, &error);
    if (!config)
        return view_error(&error);
    const Plan *plan = inquiry_plan(invocation, config, &error);
    arena_release(config->arena);
    if (!plan)
        return view_error(&error);
    int status = show_plan(plan, invocation->json);
    arena_release(plan->arena);
    return status;
}
