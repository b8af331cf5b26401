#pragma once
#include "cuda/fused/team/plan.h"

/* Fills in the jobs of a plan whose buffers have been surveyed. */
reams_status list_jobs(team_plan *p);
