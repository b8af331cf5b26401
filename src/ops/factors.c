/* LU, Cholesky and QR. */
#include "core/views.h"
#include "graph/elements.h"
#include "graph/run.h"
#include "graph/shapes.h"
#include "ops/calls/call.h"
#include "ops/derivatives/rules.h"
#include "ops/tall_qr.h"

/* a R^-H, for upper triangular R. */
static value *over_adjoint(graph *g, value *a, value *r) {
    return adjoint(g, substitute(g, r, adjoint(g, a), REAMS_UPPER, REAMS_PLAIN, false));
}

/* ---- LU ---- */

static reams_status run_lu(const reams_context *ctx, const call *c) {
    return submit_call(ctx, c, &(work){OP_LU});
}

/* L^-1 P dA U^-1 = L^-1 dL + dU U^-1, of which the first term is strictly lower and the second upper
 * triangular. Beyond the square, the rest of L is that of P A times U^-1, and the rest of U is L^-1 times
 * that of P A. */
static void lu_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *factors = y->out[LU_FACTORS], *parts[2] = {0};
    const int64_t m = rows_of(factors), n = cols_of(factors), k = smaller(m, n), spare = larger(m, n) - k;
    const int32_t axis = m > n ? -2 : -1;
    value *lu = slice(g, factors, axis, 0, k), *bar_lu = slice(g, bar[LU_FACTORS], axis, 0, k);
    value *rest = slice(g, factors, axis, k, spare), *bar_rest = slice(g, bar[LU_FACTORS], axis, k, spare);
    if (m > n) {
        parts[1] = over_adjoint(g, bar_rest, lu);
        bar_lu = subtract(g, bar_lu, triu(g, matmul(g, adjoint(g, rest), parts[1]), 0));
    } else if (m < n) {
        parts[1] = substitute(g, lu, bar_rest, REAMS_LOWER, REAMS_ADJOINT, true);
        bar_lu = subtract(g, bar_lu, tril(g, matmul(g, parts[1], adjoint(g, rest)), -1));
    }
    value *l = add(g, tril(g, lu, -1), identity_for(g, lu)), *u = triu(g, lu, 0);
    value *inner =
        add(g, tril(g, matmul(g, adjoint(g, l), bar_lu), -1), triu(g, matmul(g, bar_lu, adjoint(g, u)), 0));
    parts[0] = over_adjoint(g, substitute(g, lu, inner, REAMS_LOWER, REAMS_ADJOINT, true), lu);
    out[0] = swap_rows(g, y->out[LU_PIVOTS], concatenate(g, axis, 1 + (m != n), parts), true);
}

OPERATION(lu_factor) = {
    .summary = "LU factors with partial pivoting",
    .signature = "a(m,n) -> lu(m,n), pivots:int32(k), info",
    .failure = SINGULAR,
    .run = run_lu,
    .backward = lu_backward,
};

node *lu_factor(graph *g, value *a) { return APPLY(g, lu_factor, NULL, a); }

/* For a later step, which finds the failures again in the factors: NaN and -1, or a zero on the diagonal.
 * Factors that overflow are made again, and the status then says so; see FACTOR_STATUS_OPERAND. */
static reams_status run_inner_lu(const reams_context *ctx, const call *c) {
    work w = {OP_LU, .parameter.is_inner = true};
    TRY(submit_call(ctx, c, &w));
    const char *provider = reams_last_provider();
    w.op = OP_REFACTOR;
    TRY(submit(ctx, &w));
    swap_last_provider(provider);
    return REAMS_OK;
}

OPERATION(inner_lu) = {
    .signature = "a(n,n) -> lu(n,n), pivots:int32(n), info",
    .run = run_inner_lu,
    .needs_outputs = true,
    .for_lapack = 1 << LU_FACTORS,
};

node *inner_lu(graph *g, value *a) { return as_leader(g, APPLY(g, inner_lu, NULL, a)); }

reams_status reams_lu_factor(const reams_context *ctx, const reams_tensor *a, reams_tensor **lu,
                             reams_tensor **pivots, reams_tensor **info) {
    return run_operation(ctx, &lu_factor_operation, &(arguments){{a}, .output = {lu, pivots}, info});
}

/* ---- Cholesky ---- */

typedef struct cholesky_options {
    int triangle;
} cholesky_options;

/* A's upper triangle is the lower one of conj(A), whose factor is U^T. */
static reams_status run_cholesky(const reams_context *ctx, const call *c) {
    const cholesky_options *o = c->options;
    if (o->triangle == REAMS_LOWER || form_size(&c->result[0]) == 0)
        return submit_call(ctx, c, &(work){OP_CHOLESKY});
    const view a = view_transposed(*c->input[0]), lower = view_transposed(*c->output[0]);
    work w = {OP_CHOLESKY};
    bind_operands(c, &w);
    w.operand[0].view = &a, w.operand[1].view = &lower;
    return submit(ctx, &w);
}

/* L^-1 dL is the lower triangle of L^-1 dA L^-H, with half its diagonal. */
value *through_cholesky(graph *g, value *u, value *bar_l) {
    value *inner = scale(g, mirror_triangle(g, matmul(g, u, tril(g, bar_l, 0)), REAMS_LOWER), 0.5);
    return over_adjoint(g, substitute(g, u, inner, REAMS_UPPER, REAMS_PLAIN, false), u);
}

static void cholesky_backward(graph *g, const node *y, value *const *bar, value **out) {
    const reams_triangle triangle = ((const cholesky_options *)y->options)->triangle;
    const bool upper = triangle == REAMS_UPPER;
    value *u = upper ? y->out[0] : adjoint(g, y->out[0]), *bar_l = upper ? adjoint(g, bar[0]) : bar[0];
    out[0] = fold_into_triangle(g, through_cholesky(g, u, bar_l), triangle);
}

OPERATION(cholesky) = {
    .summary = "Cholesky factors of positive definite matrices",
    .signature = "a(n,n) -> factor(n,n), info",
    .failure = "is not positive definite, at the leading minor of order",
    .options_bytes = sizeof(cholesky_options),
    .parameters = {CHOICE(cholesky_options, triangle, "the triangle that is read, and that of the factor",
                          lower_or_upper)},
    .run = run_cholesky,
    .backward = cholesky_backward,
    .needs_outputs = true,
};

node *cholesky(graph *g, value *a) { return APPLY(g, cholesky, &(cholesky_options){REAMS_LOWER}, a); }

reams_status reams_cholesky(const reams_context *ctx, const reams_tensor *a, reams_triangle triangle,
                            reams_tensor **factor, reams_tensor **info) {
    return run_operation(ctx, &cholesky_operation,
                         &(arguments){{a}, &(cholesky_options){triangle}, {factor}, info});
}

/* ---- QR ---- */

static reams_status check_qr(call *c) {
    const qr_options *o = c->options;
    if (o->mode == REAMS_QR_COMPLETE) set_extent(c, 'k', extent_of(c, 'm'));
    set_extent(c, 'q', o->mode == REAMS_QR_R_ONLY ? 0 : extent_of(c, 'k'));
    return REAMS_OK;
}

/* Kernels take R's height from Q's width, so a complete R needs its Q. */
static reams_status run_qr(const reams_context *ctx, const call *c) {
    const qr_options *o = c->options;
    if (form_size(&c->input[0]->form) == 0) {
        if (c->output[QR_Q]) TRY(fill_identity(ctx, c->output[QR_Q]));
        return report_nothing(ctx, c);
    }
    work w = {OP_QR};
    view q = {0};
    bind_operands(c, &w);
    const int64_t leaf_rows = o->mode == REAMS_QR_COMPLETE ? 0 : leaf_rows_for(ctx, &w);
    if (leaf_rows) return run_qr_as_tree(ctx, c, leaf_rows);
    if (o->mode == REAMS_QR_COMPLETE && !c->output[QR_Q]) TRY(view_new(ctx, &c->result[QR_Q], SCRATCH, &q));
    if (o->mode == REAMS_QR_R_ONLY || !c->output[QR_Q]) w.operand[1].view = &q;
    reams_status status = submit(ctx, &w);
    view_free_scratch(ctx, &q);
    return status;
}

/* Q^H dA R^-1 = Q^H dQ + dR R^-1, of which the first term is skew and the second upper triangular. A column
 * that is within rounding of the span of those before it leaves Q undetermined. */
static value *through_square_triangle(graph *g, value *q, value *r, value *bar_q, value *bar_r) {
    value *both = subtract(g, matmul(g, r, adjoint(g, triu(g, bar_r, 0))), matmul(g, adjoint(g, bar_q), q));
    value *sizes = abs_of(g, r), *resolution = rounding_of(g, max_over(g, sizes, axis_bit(sizes, -2), false));
    value *is_dependent = less_equal(g, diagonal(g, sizes, 0), resolution);
    return over_adjoint(g, add(g, bar_q, matmul(g, q, mirror_triangle(g, both, REAMS_LOWER))),
                        undetermined_where(g, per_column(g, is_dependent), r));
}

/* The last columns of a wide R are Q^H times those of A. Those of a tall, complete Q are only some basis. */
static void qr_backward(graph *g, const node *y, value *const *bar, value **out) {
    const int64_t m = rows_of(y->in[0]), n = cols_of(y->in[0]), k = smaller(m, n);
    const bool lacks_q = ((const qr_options *)y->options)->mode == REAMS_QR_R_ONLY;
    value *whole_q = (lacks_q ? qr(g, y->in[0], REAMS_QR_REDUCED) : y)->out[QR_Q],
          *q = slice(g, whole_q, -1, 0, k);
    value *r = slice(g, y->out[QR_R], -2, 0, k),
          *bar_r = slice(g, or_zeros(g, bar[QR_R], y->out[QR_R]), -2, 0, k);
    value *bar_q = slice(g, or_zeros(g, bar[QR_Q], whole_q), -1, 0, k), *parts[2] = {0};
    if (n > k) {
        value *bar_rest = slice(g, bar_r, -1, k, n - k);
        parts[1] = matmul(g, q, bar_rest);
        bar_q = add(g, bar_q, matmul(g, q, matmul(g, slice(g, r, -1, k, n - k), adjoint(g, bar_rest))));
    }
    parts[0] = through_square_triangle(g, q, slice(g, r, -1, 0, k), bar_q, slice(g, bar_r, -1, 0, k));
    out[0] = concatenate(g, -1, 1 + (n > k), parts);
    if (!bar[QR_Q] || cols_of(whole_q) == k) return;
    value *basis = slice(g, confine(g, undetermined(g, bar[QR_Q]), reach_of(bar, QR_Q)), -1, k, m - k);
    out[0] = add(g, out[0], per_row(g, sum_along(g, basis, -1)));
}

static const char *const qr_modes[] = {"reduced", "complete", "r", NULL};

OPERATION(qr) = {
    .summary = "QR factors",
    .signature = "a(m,n) -> Q(m,q), R(k,n), info",
    .options_bytes = sizeof(qr_options),
    .parameters = {CHOICE(qr_options, mode, "how much of Q", qr_modes)},
    .check = check_qr,
    .run = run_qr,
    .backward = qr_backward,
};

node *qr(graph *g, value *a, reams_qr_mode mode) { return APPLY(g, qr, &(qr_options){mode}, a); }

reams_status reams_qr(const reams_context *ctx, const reams_tensor *a, reams_qr_mode mode, reams_tensor **q,
                      reams_tensor **r, reams_tensor **info) {
    return run_operation(ctx, &qr_operation, &(arguments){{a}, &(qr_options){mode}, {q, r}, info});
}
