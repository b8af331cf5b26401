#pragma once
#include "cuda/fused/team/plan.h"

/* Gives each buffer its pitch and its offset. Those that are never needed together share memory. */
reams_status lay_out_frame(team_plan *p);
