/* A machine drawn as a folded tree. */
#pragma once

#include "drover/schedule/plan.h"
#include "view.h"

/* With a plan, each line shows how much of it is handed out, and to whom. */
void topology_view_draw(View *view, const Machine *machine, const Plan *plan);
