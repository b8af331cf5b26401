/* Running a plan. */
#pragma once
#include "fusion/plan.h"

/* The outputs must overlap nothing. */
reams_status run_plan(const reams_context *ctx, const plan *p, const plan_call *c);
