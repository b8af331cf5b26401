/* The normal equations of a batch of fits: (H + diag(extra)) z = b, from the lower triangle of H. A parameter
 * with no effect gets a pivot of 1. Where the matrix is not definite, the results are NaN. */
#pragma once
#include "graph/graph.h"

typedef struct normal_solution {
    value *z;
    value *gain; /* b' z, (..., 1), which takes less work than z */
} normal_solution;

normal_solution solve_damped(graph *g, value *hessian, value *extra, value *b);

/* The inverse of the Cholesky factor. */
value *inverse_factor(graph *g, value *hessian, value *extra);
