/* What drover sets in workers' environments. Secrets are masked. */
#pragma once

#include "drover/schedule/plan.h"
#include "view.h"

/* NAME=VALUE, quoted as a shell would need it. `variable` is set. */
const char *environment_view_assignment(Arena *arena, const Variable *variable);

/* What all workers share, then for each pool what differs and what its workers share. */
void environment_view_draw(View *view, const Plan *plan);
