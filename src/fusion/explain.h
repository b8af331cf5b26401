#pragma once
#include "fusion/plan.h"

#include <stdio.h>

/* A line for each stage, as it runs on the context's device. */
reams_status explain_plan(const reams_context *ctx, const plan *p, FILE *text);
