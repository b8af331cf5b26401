/* A map joins the pass that makes its operands, where it can, so that they stay in registers. That also does
 * away with most copies, since the pass then stores to where the copy would. */
#pragma once
#include "cuda/fused/team/plan.h"

/* May change the job's axes. */
reams_status add_to_pass(team_plan *p, job *j);

/* Also drops the passes that leave nothing behind. */
reams_status find_passing_buffers(team_plan *p);
