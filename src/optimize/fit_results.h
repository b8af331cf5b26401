/* A batch of fits is a macro. This is its formula: the loop, and what is worked out from where that ends. */
#pragma once
#include "graph/graph.h"

#include <reams/fit.h>

typedef struct fit_options {
    int64_t most_evaluations;
    reams_loss loss;
    int32_t absolute_sigma;
} fit_options;

enum { START, LOWER, UPPER, OBSERVATIONS, LOSS_SCALE, FTOL, XTOL, GTOL, FIT_INPUTS };

/* In the order of reams_fit_result. */
enum { X, COVARIANCE, COST, RESIDUALS, JACOBIAN, GRADIENT, ACTIVE, EVALUATIONS, REASON, STATUS, FIT_RESULTS };
enum { INFO_LIMIT = 1, INFO_OUTSIDE, INFO_STALLED, INFO_UNDETERMINED };

void write_out_fit(graph *g, const node *y, value *const *in, value **out);
