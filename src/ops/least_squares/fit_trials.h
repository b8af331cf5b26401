/* Least squares by trials (ops/trial.h) that need no singular vectors. */
#pragma once
#include "graph/operation.h"
#include "kernels/relay/relay.h"
#include "kernels/tree/tree.h"
#include "ops/least_squares/ranked_factors.h"

enum { FIT_X, FIT_RESIDUALS, FIT_RANK, FIT_VALUES }; /* the results of lstsq */

/* Whether a GPU's QR of that shape, or its transpose, is made of relays. */
static inline bool is_relayed(int64_t m, int64_t n) {
    return larger(m, n) <= RELAY_DOUBLE_ROWS || smaller(m, n) <= WIDEST_LEAF;
}

/* A whole call of lstsq. */
reams_status fit_by_trials(const reams_context *ctx, const call *c, const rank_rule *rule);
