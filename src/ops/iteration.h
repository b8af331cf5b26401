/* Polar factors and square roots by an iteration of products, where the device has one. */
#pragma once
#include "graph/operation.h"

/* For a call whose one input and whose results are those of the goal. */
bool can_iterate(const reams_context *ctx, const call *c, iteration_goal goal);

/* Members for which the iteration does not prove right get the results of the call's expansion. */
reams_status run_with_iteration(const reams_context *ctx, const call *c, iteration_goal goal);
