/* Eigenproblems of general matrices. */
#include "graph/run.h"
#include "ops/calls/call.h"
#include "ops/derivatives/rules.h"

static reams_status make_complex(call *c) {
    c->dtype = real_dtype(c->dtype) == REAMS_FLOAT32 ? REAMS_COMPLEX64 : REAMS_COMPLEX128;
    return REAMS_OK;
}

static reams_status run_eig(const reams_context *ctx, const call *c) {
    return submit_call(ctx, c, &(work){OP_EIG});
}

enum { VALUES, VECTORS };

/* A mask of the pairs of eigenvalues that rounding A's entries could make equal, as it can those of a Jordan
 * block. Changing each entry by a share eps moves w_i by at most eps (|V^-1| |A| |V|)_ii. */
static value *find_clashes(graph *g, value *a, value *w, value *v, value *inverse) {
    value *moved = matmul(g, abs_of(g, inverse), abs_of(g, a));
    value *doubt = rounding_of(g, sum_along(g, multiply(g, moved, transpose(g, abs_of(g, v))), -1));
    value *limit = add(g, per_row(g, add(g, doubt, resolution_of(g, w))), per_column(g, doubt));
    return off_diagonal(g, less_equal(g, abs_of(g, subtract(g, per_column(g, w), per_row(g, w))), limit));
}

/* V^-1 dA V has dw on its diagonal, and (w_j - w_i) (V^-1 dV)_ij off it. What is left of dV keeps the length
 * and the phase of each vector. Eigenvalues that meet have no derivatives either, unlike those of a Hermitian
 * matrix. */
static void eig_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *w = y->out[VALUES], *v = y->out[VECTORS], *inverse = inv(g, v)->out[0], *inner = NULL;
    value *clashes = find_clashes(g, y->in[0], w, v, inverse);
    if (bar[VALUES]) {
        value *bar_w = undetermined_where(g, max_over(g, clashes, axis_bit(clashes, -1), false), bar[VALUES]);
        inner = diagonal_matrix(g, confine(g, bar_w, reach_of(bar, VALUES)), y->dtype);
    }
    if (bar[VECTORS]) {
        value *along = sum_along(g, multiply(g, conjugate(g, v), bar[VECTORS]), -2);
        value *bar_v = subtract(g, bar[VECTORS], times(g, v, per_column(g, real_of(g, along))));
        bar_v = with_fixed_phase(g, v, bar_v, imag_of(g, along));
        value *gaps =
            undetermined_where(g, clashes, conjugate(g, subtract(g, per_column(g, w), per_row(g, w))));
        value *turns = divide_off_diagonal(g, matmul(g, adjoint(g, v), bar_v), gaps);
        inner = plus(g, inner, confine(g, turns, per_column(g, sum_along(g, reach_of(bar, VECTORS), -2))));
    }
    out[0] = matmul3(g, adjoint(g, inverse), inner, adjoint(g, v));
}

OPERATION(eig) = {
    .summary = "eigenvalues and eigenvectors of general matrices",
    .signature = "a(n,n) -> eigenvalues(n), eigenvectors(n,n), info",
    .failure = NO_EIGENVALUE,
    .check = make_complex,
    .run = run_eig,
    .backward = eig_backward,
    .refuses_non_finite = true,
};

static void eigvals_by_eig(graph *g, const node *y, value **out) {
    out[0] = APPLY(g, eig, NULL, y->in[0])->out[VALUES];
}

OPERATION(eigvals) = {
    .summary = "eigenvalues of general matrices",
    .signature = "a(n,n) -> eigenvalues(n), info",
    .failure = NO_EIGENVALUE,
    .check = make_complex,
    .run = run_eig,
    .restate = eigvals_by_eig,
    .refuses_non_finite = true,
};

reams_status reams_eig(const reams_context *ctx, const reams_tensor *a, reams_tensor **w, reams_tensor **v,
                       reams_tensor **info) {
    return run_operation(ctx, &eig_operation, &(arguments){{a}, .output = {w, v}, info});
}

reams_status reams_eigvals(const reams_context *ctx, const reams_tensor *a, reams_tensor **w,
                           reams_tensor **info) {
    return run_operation(ctx, &eigvals_operation, &(arguments){{a}, .output = {w}, info});
}
