/* A plan as people read it. */
#pragma once

#include "drover/schedule/plan.h"
#include "view.h"

/* Each pool and why, each worker's share, the machine with the workers on it, the environment. */
void plan_view_draw(View *view, const Plan *plan);
