/* P A P' = L L' on the host, for a sparse symmetric positive definite A made of dense blocks.
 *
 * Every pointer here is to the host's memory. The context may be of any device: it gives only the thread
 * count, the provider and cancellation. Equal inputs and thread counts give equal bits. */
#pragma once
#include "core/backend.h"
#include "sparse/cholesky/pattern.h"

/* An analysis, and the latest factor. One thread at a time may use it. */
typedef struct sparse_cholesky sparse_cholesky;

/* Chooses P and finds the shape of L, for float32 or float64. It keeps no pointer into the pattern, and takes
 * time and memory nearly in proportion to it, however full L is. So look at the cost before factoring. */
reams_status cholesky_analyse(const reams_context *ctx, const block_pattern *pattern, reams_dtype dtype,
                              sparse_cholesky **out);
cholesky_cost cholesky_cost_of(const sparse_cholesky *c);
void cholesky_free(sparse_cholesky *c); /* takes NULL too */

/* Factors A + diag(shift), where `shift` has a number for each row or is NULL. It may be called again and
 * again. A pivot that is not positive and finite is no error: *bad_row is then its row of A, and else -1. */
reams_status cholesky_factor(const reams_context *ctx, sparse_cholesky *c, const void *values,
                             const void *shift, int64_t *bad_row);

/* The pivots, L's diagonal squared, by A's rows. One that is within rounding of zero beside A's own diagonal
 * entry shows a matrix that is singular but for that rounding. */
reams_status cholesky_pivots(const sparse_cholesky *c, void *pivots);

/* Overwrites the row-major (order, sides) matrix x with A^-1 x. It and the above are refused unless the
 * latest factorisation went through. */
reams_status cholesky_solve(const reams_context *ctx, sparse_cholesky *c, void *x, int64_t sides);
