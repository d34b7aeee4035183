#include "commands.h"
#include "drover/control/report.h"
#include "inquiry.h"
#include "topology_view.h"

static void print_machine(const Machine *machine, bool json)
{
    AUTO_VIEW View view = view_for(stdout);
    if (json) {
        report_machine(&view.text, machine);
        view_end_line(&view);
    } else {
        topology_view_draw(&view, machine, NULL);
    }
    view_print(&view, stdout);
}

static int show_machine(const Machine *machine, bool json)
{
    bool failed = machine_driver_failed(machine);
    /* After a failure the JSON would read back as a machine without GPUs. */
    if (!failed || !json)
        print_machine(machine, json);
    LIST_EACH(note, machine->notes)
        view_complain("note", *note);
    if (!failed)
        return STATUS_FINE;
    view_complain(NULL, machine->driver_error);
    return STATUS_SHORTFALL;
}

int command_machine(const Invocation *invocation)
{
    Error error;
    const Machine *machine = inquiry_machine(invocation, &error);
    if (!machine)
        return view_error(&error);
    int status = show_machine(machine, invocation->json);
    arena_release(machine->arena);
    return status;
}
