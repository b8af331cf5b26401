#pragma once
#include "cuda/fused/team/plan.h"

/* A carry that one pass alone touches, such as a gradient's running sum, stays in that pass's registers while
 * its loop lasts. That spares both shared memory and the traffic to it. */
void hold_carries(team_plan *p);
