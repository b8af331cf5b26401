/* Least squares with no singular vectors, as a trial (ops/trial.h) that shows a matrix to have full rank. */
#pragma once
#include "graph/operation.h"

enum { FIT_X, FIT_RESIDUALS, FIT_RANK, FIT_VALUES }; /* the results of lstsq */

/* For a call of lstsq with a matrix for each member. It works in that type, and passes only members whose
 * least singular value is well above that share of their largest. */
reams_status try_full_rank_fit(const reams_context *ctx, const call *c, reams_dtype dtype, double share);
