/* Running a problem's programs into its system. These only enqueue, but for a user's own function. */
#pragma once
#include "optimize/problem/system.h"

/* Sets the trial values from the system's step, with their sizes, and with bounds the step taken. */
reams_status take_step(const reams_context *ctx, const reams_problem *p);

/* Exchanges the values with the trial ones. */
void swap_trial(const reams_problem *p);

/* Gathers the values or the trial ones, and leaves their cost in TOTAL_COST. */
reams_status evaluate_cost(const reams_context *ctx, const reams_problem *p, bool of_trial);

/* Sets r, J, the descent and the squares, at the values that were last gathered. J has zeros for what is
 * constant; and if `heeds_bounds`, for what the descent presses against a bound. */
reams_status linearise(const reams_context *ctx, const reams_problem *p, bool heeds_bounds);

/* Fails, and names the first block whose cost, or else whose derivative, is not finite. It waits. */
reams_status name_fault(const reams_context *ctx, const reams_problem *p, bool is_in_cost);
