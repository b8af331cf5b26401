#pragma once
#include "fusion/run/slots.h"

typedef reams_status plan_runner(const reams_context *ctx, const plan *p, const plan_call *c);

reams_status run_loop_stage(const plan_run *r, const stage *s, plan_runner *run_step);
