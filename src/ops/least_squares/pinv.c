/* The pseudoinverse and the rank. */
#include "ops/calls/call.h"
#include "ops/derivatives/pseudoinverse.h"
#include "ops/formulas.h"
#include "ops/least_squares/ranked_factors.h"
#include "ops/steps.h"

enum { A };

/* ---- pinv: the solution for the identity ---- */

static void pinv_by_svd(graph *g, const node *y, value **out) {
    if (is_empty(y->in[A])) {
        give_zeros(g, y, out);
        return;
    }
    ranked_factors f = factor_for_rank(g, y->in[A], y->options, FOR_SPECTRUM);
    out[INFO] = cut_at_rank(g, &f, f.svd->out[INFO])->out[INFO];
    if (!y->out[0]) return;
    const node *settled = settle(g, cast(g, solve_at_rank(g, &f, NULL), y->dtype), NULL, out[INFO]);
    out[0] = settled->out[0], out[INFO] = settled->out[INFO];
}

static void restate_pinv(graph *g, const node *y, value **out) {
    out[0] = ranked_inverse(g, y->in[A], y->options)->out[RANKED_INVERSE];
}

OPERATION(pinv) = {
    .summary = "Moore-Penrose inverses",
    .signature = "a(m,n) -> inverse(n,m), info",
    .failure = NO_SINGULAR_VALUE,
    .options_bytes = sizeof(rank_options),
    .parameters = {RELATIVE(rcond), HERMITIAN(rank_options)},
    .check = check_tolerances,
    .expand = pinv_by_svd,
    .restate = restate_pinv,
    .refuses_non_finite = true,
};

/* ---- matrix_rank ---- */

static void rank_by_svd(graph *g, const node *y, value **out) {
    if (is_empty(y->in[A])) {
        give_zeros(g, y, out);
        return;
    }
    rank_options o = *(const rank_options *)y->options;
    value *a = y->in[A];
    for (int8_t rank = y->input_rank[A]; rank < 2; rank++) a = insert_axis(g, a, -1), o.hermitian = false;
    ranked_factors f = factor_for_rank(g, a, &o, FOR_SPECTRUM);
    const node *cut = cut_at_rank(g, &f, f.svd->out[INFO]);
    out[0] = cut->out[CUT_RANK], out[INFO] = cut->out[INFO];
}

OPERATION(matrix_rank) = {
    .summary = "how many singular values are not negligible",
    .signature = "a(m?,n?) -> rank:int64(), info",
    .failure = NO_SINGULAR_VALUE,
    .options_bytes = sizeof(rank_options),
    .parameters = {NUMBER(rank_options, atol,
                          "added to the threshold; by default 0, and if positive it makes rtol's default 0",
                          0),
                   RELATIVE(rtol), HERMITIAN(rank_options)},
    .check = check_tolerances,
    .expand = rank_by_svd,
    .refuses_non_finite = true,
};

reams_status reams_pinv(const reams_context *ctx, const reams_tensor *a, double rcond, reams_tensor **inverse,
                        reams_tensor **info) {
    return run_operation(ctx, &pinv_operation,
                         &(arguments){{a}, &(rank_options){.rcond = rcond}, {inverse}, info});
}

reams_status reams_matrix_rank(const reams_context *ctx, const reams_tensor *a, double atol, double rtol,
                               reams_tensor **rank, reams_tensor **info) {
    return run_operation(ctx, &matrix_rank_operation,
                         &(arguments){{a}, &(rank_options){atol, .rtol = rtol}, {rank}, info});
}
