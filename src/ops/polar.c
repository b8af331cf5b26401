/* The polar decomposition A = W S V^H = (W V^H) (V S V^H), and the nearest rotation. */
#include "graph/run.h"
#include "ops/calls/call.h"
#include "ops/derivatives/lyapunov.h"
#include "ops/derivatives/rules.h"
#include "ops/steps.h"
#include "ops/trial.h"

enum { UNITARY, STRETCH };

/* If the values overflow, that is a failure only where P is wanted. */
static void polar_by_svd(graph *g, const node *y, value **out) {
    if (is_empty(y->in[0])) {
        give_zeros(g, y, out);
        return;
    }
    const node *f = thin_svd(g, y->in[0]);
    value *vh = f->out[SVD_VH];
    out[INFO] = f->out[INFO];
    if (y->out[STRETCH]) {
        const function_parameters identity = {FUNCTION_POWER, 1};
        const node *stretch = apply_function(g, f->out[SVD_S], adjoint(g, vh), out[INFO], &identity);
        out[STRETCH] = assemble_hermitian(g, stretch), out[INFO] = stretch->out[INFO];
        vh = adjoint(g, stretch->out[FUNCTION_BASIS]);
    }
    out[UNITARY] = matmul(g, f->out[SVD_U], vh);
}

/* W D V^H, where the diagonal D of phases takes out det(W V^H) at least cost. */
static void rotation_by_svd(graph *g, const node *y, value **out) {
    if (is_empty(y->in[0])) {
        give_zeros(g, y, out);
        return;
    }
    const node *f = thin_svd(g, y->in[0]);
    value *w = f->out[SVD_U], *sign = slogdet(g, matmul(g, w, f->out[SVD_VH]))->out[SLOGDET_SIGN];
    out[0] = matmul(g, w, turn_to_rotation(g, f->out[SVD_S], sign, f->out[SVD_VH])), out[INFO] = f->out[INFO];
}

static reams_status submit_polar(const reams_context *ctx, const call *c, bool is_rotation) {
    const int64_t m = extent_back(c->input[0], 2), n = extent_back(c->input[0], 1);
    if (m != n || n == 0 || (is_rotation && is_complex(c->dtype))) return run_expansion(ctx, c);
    work w = {OP_POLAR, .parameter.is_rotation = is_rotation};
    bind_operands(c, &w);
    return submit_or_expand(ctx, c, &w);
}

static reams_status run_polar(const reams_context *ctx, const call *c) {
    return can_iterate(ctx, c, GOAL_POLAR) ? run_with_iteration(ctx, c, GOAL_POLAR)
                                           : submit_polar(ctx, c, false);
}

static reams_status run_nearest_rotation(const reams_context *ctx, const call *c) {
    return submit_polar(ctx, c, true);
}

/* ---- Derivatives. Only sums of singular values divide, so repeated ones do no harm. ---- */

/* With H = U^H A, U turns within its span by the skew T of H T + T H = U^H dA - dA^H U, and leaves it by
 * (I - U U^H) dA H^-1. A rotation has U^H A = H + i c I, and its T has no trace. */
static value *through_unitary(graph *g, value *a, value *u, value *bar, lyapunov_space space) {
    const lyapunov_operator h = lyapunov_operator_of(g, hermitian_part(g, matmul(g, adjoint(g, u), a)));
    value *turn = solve_lyapunov(g, &h, scale(g, skew_part(g, matmul(g, adjoint(g, u), bar)), 2), space);
    if (rows_of(a) == cols_of(a)) return matmul(g, u, turn);
    value *inverse = solve_lyapunov(g, &h, scale(g, identity_for(g, a), 2), ALL_MATRICES);
    return add(g, matmul(g, u, turn), matmul(g, outside_span(g, u, bar), inverse));
}

/* P = U^H A, and the U of a wide matrix is the adjoint of that of its adjoint. */
static void polar_backward(graph *g, const node *y, value *const *bar, value **out) {
    value *a = y->in[0], *u = y->out[UNITARY], *bar_p = bar[STRETCH] ? hermitian_part(g, bar[STRETCH]) : NULL;
    value *bar_u = plus(g, bar[UNITARY], bar_p ? matmul(g, a, bar_p) : NULL);
    const lyapunov_space space = is_complex(y->dtype) ? ALL_MATRICES : SPECIAL_TURNS;
    out[0] = rows_of(a) >= cols_of(a)
                 ? through_unitary(g, a, u, bar_u, space)
                 : adjoint(g, through_unitary(g, adjoint(g, a), adjoint(g, u), adjoint(g, bar_u), space));
    if (bar_p) out[0] = add(g, out[0], matmul(g, u, bar_p));
}

static void rotation_backward(graph *g, const node *y, value *const *bar, value **out) {
    out[0] = through_unitary(g, y->in[0], y->out[0], bar[0], SPECIAL_TURNS);
}

OPERATION(polar) = {
    .summary = "polar decompositions",
    .signature = "a(m,n) -> U(m,n), P(n,n), info",
    .failure = NO_SINGULAR_VALUE,
    .run = run_polar,
    .expand = polar_by_svd,
    .backward = polar_backward,
    .refuses_non_finite = true,
};

OPERATION(nearest_rotation) = {
    .summary = "the nearest orthogonal or unitary matrices of determinant +1",
    .signature = "a(n,n) -> rotation(n,n), info",
    .failure = NO_SINGULAR_VALUE,
    .run = run_nearest_rotation,
    .expand = rotation_by_svd,
    .backward = rotation_backward,
    .refuses_non_finite = true,
};

reams_status reams_polar(const reams_context *ctx, const reams_tensor *a, reams_tensor **u, reams_tensor **p,
                         reams_tensor **info) {
    return run_operation(ctx, &polar_operation, &(arguments){{a}, .output = {u, p}, info});
}

reams_status reams_nearest_rotation(const reams_context *ctx, const reams_tensor *a, reams_tensor **rotation,
                                    reams_tensor **info) {
    return run_operation(ctx, &nearest_rotation_operation, &(arguments){{a}, .output = {rotation}, info});
}
