#pragma once
#include "fusion/run/slots.h"

reams_status run_fused_stage(const plan_run *r, const stage *s, const translation *t);
