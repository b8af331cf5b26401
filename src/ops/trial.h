/* A trial is a quick way to a call's results that tests itself on the device. It leaves the status fine only
 * for the members that have passed, and anything in the results of the others. */
#pragma once
#include "graph/operation.h"

/* Gives those others the results of the call's expansion, which must pass over a first input of NaN.
 * A call that waits anyway first looks whether there are any. */
reams_status finish_trial(const reams_context *ctx, const call *c);

/* Whether the device has an iteration of products for a call whose input and results are the goal's. */
bool can_iterate(const reams_context *ctx, const call *c, iteration_goal goal);

/* The whole call, with that iteration as its trial. */
reams_status run_with_iteration(const reams_context *ctx, const call *c, iteration_goal goal);
