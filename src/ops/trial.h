/* A trial is a quick way to a call's results that tests itself on the device. It leaves the status fine only
 * for the members that have passed, and anything in the results of the others. */
#pragma once
#include "graph/operation.h"

/* Whether the call waits anyway, and so can look whether there are any such others. */
bool sees_failures(const reams_context *ctx, const call *c);

/* Gives them the results of the call's expansion, which must pass over a first input of NaN, and may be
 * another trial. It does not run if it sees that there are none. */
reams_status retry_failures(const reams_context *ctx, const call *c, bool *has_run);

static inline reams_status finish_trial(const reams_context *ctx, const call *c) {
    return retry_failures(ctx, c, &(bool){false});
}

/* Whether the device has an iteration of products for a call whose input and results are the goal's. */
bool can_iterate(const reams_context *ctx, const call *c, iteration_goal goal);

/* The whole call, with that iteration as its trial. */
reams_status run_with_iteration(const reams_context *ctx, const call *c, iteration_goal goal);
