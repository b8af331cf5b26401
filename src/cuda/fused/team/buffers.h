#pragma once
#include "cuda/fused/team/plan.h"
#include "routine/element_cells.h"

/* Starts the plan's buffers from its routine's: their rows, and which are common or known. */
reams_status survey_buffers(team_plan *p);

/* Whether the step writes nothing but common buffers. */
bool is_common_step(const team_plan *p, const routine_step *step);

/* Any element of a buffer that is known. */
element value_of_buffer(cells *c, const team_buffer *b);
