/* Cholesky's method with pivots, for positive semidefinite matrices. */
#include "graph/elements.h"
#include "graph/run.h"
#include "graph/shapes.h"
#include "ops/calls/call.h"
#include "ops/calls/integers.h"
#include "ops/derivatives/rules.h"

#include <float.h>
#include <math.h>

enum { FACTOR, NEW_ORDER, RANK };

/* NaN is the default. */
typedef struct pivoting_options {
    double max_rank, atol, rtol;
} pivoting_options;

static reams_status check_pivoting(call *c) {
    const pivoting_options *o = c->options;
    int64_t columns = extent_of(c, 'n');
    if (!isnan(o->max_rank)) TRY(read_integer("max_rank", o->max_rank, &columns));
    if (columns < 1 && !isnan(o->max_rank)) return refuse("max_rank must be positive, got %g", o->max_rank);
    if (o->atol < 0 || isinf(o->atol) || o->rtol < 0 || isinf(o->rtol))
        return refuse("atol and rtol must be finite and not negative, got %g and %g", o->atol, o->rtol);
    set_extent(c, 'k', smaller(columns, extent_of(c, 'n')));
    return REAMS_OK;
}

static reams_status run_pivoted_cholesky(const reams_context *ctx, const call *c) {
    const pivoting_options *o = c->options;
    const int64_t n = extent_back(c->input[0], 1);
    const double atol = isnan(o->atol) ? 0 : o->atol,
                 eps = real_dtype(c->dtype) == REAMS_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
    const double rtol = !isnan(o->rtol) ? o->rtol : atol > 0 ? 0 : (double)n * eps;
    if (n > 0) return submit_call(ctx, c, &(work){OP_SEMIDEFINITE, .parameter.crew = {0, atol, rtol}});
    TRY(fill_view(ctx, c->output[RANK], 0));
    return report_nothing(ctx, c);
}

/* The order and the rank stay as they are nearby. L's top square is a Cholesky factor, once ones stand for
 * its missing pivots, and the rest of L is that of the reordered A times the inverse of its adjoint. */
static void pivoted_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *l = y->out[FACTOR], *order = y->out[NEW_ORDER];
    const int64_t n = rows_of(l), k = cols_of(l);
    value *is_missing = per_column(g, is_zero_at(g, diagonal(g, l, 0))),
          *bar_l = except_where(g, is_missing, bar[FACTOR]);
    value *u = adjoint(g, add(g, slice(g, l, -2, 0, k), only_where(g, is_missing, identity_for(g, l))));
    value *bar_top = slice(g, bar_l, -2, 0, k), *parts[2] = {0};
    if (k < n) {
        value *rest =
            substitute(g, u, adjoint(g, slice(g, bar_l, -2, k, n - k)), REAMS_UPPER, REAMS_PLAIN, false);
        parts[1] = adjoint(g, rest),
        bar_top = subtract(g, bar_top, matmul(g, rest, slice(g, l, -2, k, n - k)));
    }
    parts[0] = through_cholesky(g, u, except_where(g, is_missing, bar_top));
    value *p = cast(g, equal(g, per_row(g, order), arange(g, REAMS_INT32, n)), y->dtype);
    value *whole = matmul3(g, transpose(g, p), concatenate(g, -2, 1 + (k < n), parts), slice(g, p, -2, 0, k));
    out[0] = fold_into_triangle(g, hermitian_part(g, whole), REAMS_LOWER);
}

OPERATION(pivoted_cholesky) = {
    .summary = "Cholesky factors, with pivots, of positive semidefinite matrices",
    .signature = "a(n,n) -> L(n,k), order:int32(n), rank:int64(), info",
    .failure = "is not positive semidefinite, at step",
    .options_bytes = sizeof(pivoting_options),
    .parameters = {NUMBER(pivoting_options, max_rank, "the columns of L; by default n", NAN),
                   NUMBER(pivoting_options, atol, "it stops when no pivot is above atol + rtol x the first",
                          NAN),
                   NUMBER(pivoting_options, rtol, "by default n eps, or 0 if atol is positive", NAN)},
    .check = check_pivoting,
    .run = run_pivoted_cholesky,
    .backward = pivoted_backward,
    .needs_outputs = true,
};

reams_status reams_pivoted_cholesky(const reams_context *ctx, const reams_tensor *a, int64_t max_rank,
                                    double atol, double rtol, reams_tensor **l, reams_tensor **order,
                                    reams_tensor **rank, reams_tensor **info) {
    const pivoting_options o = {max_rank < 0 ? NAN : (double)max_rank, atol < 0 ? NAN : atol,
                                rtol < 0 ? NAN : rtol};
    return run_operation(ctx, &pivoted_cholesky_operation, &(arguments){{a}, &o, {l, order, rank}, info});
}
