/* Cholesky factors of a Schur complement: dense on the device, or sparse on the host. */
#pragma once
#include "sparse/block/pairs.h"
#include "sparse/cholesky/cholesky.h"

typedef struct direct_solver {
    complement complement;
    sparse_cholesky *sparse; /* NULL for the dense kind; cholesky_free releases it */
    bool is_open, has_failed;
    view values;

    view matrix, factor, info; /* if it is dense */
    const void **sites;        /* each pairing's, on the device */

    view host_values, host_vector; /* if it is sparse, and the device is a GPU */
} direct_solver;

/* Makes it the sparse kind, once the complement has been found. */
reams_status analyse_sparse(const reams_context *ctx, const schur_system *s, direct_solver *d);

/* Lists the pairs, and makes room. */
reams_status open_direct(const reams_context *ctx, holdings *h, const schur_system *s, direct_solver *d);

/* After `eliminate`. If S is not definite, solutions are NaN. */
reams_status factor_direct(const reams_context *ctx, const schur_system *s, direct_solver *d);
reams_status solve_direct(const reams_context *ctx, const direct_solver *d, const view *b, const view *x);
