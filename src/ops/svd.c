/* The singular value decomposition. Back ends see no wide matrices. */
#include "core/views.h"
#include "graph/elements.h"
#include "graph/run.h"
#include "graph/shapes.h"
#include "ops/calls/call.h"
#include "ops/derivatives/rules.h"
#include "ops/steps.h"

typedef struct svd_options {
    int mode, hermitian;
    int right_leads; /* the right vectors set the phases, as for the transpose of a wide matrix */
} svd_options;

static reams_status check_svd(call *c) {
    const svd_options *o = c->options;
    const bool is_full = o->mode == REAMS_SVD_FULL;
    set_extent(c, 'u', extent_of(c, is_full ? 'm' : 'k')),
        set_extent(c, 'v', extent_of(c, is_full ? 'n' : 'k'));
    return o->hermitian ? expect_square(c, 0) : REAMS_OK;
}

extern operation svd_operation;

static node *svd(graph *g, value *a, reams_svd_mode mode, bool right_leads) {
    return as_leader(g, APPLY(g, svd, (&(svd_options){mode, false, right_leads}), a));
}

node *thin_svd(graph *g, value *a) { return svd(g, a, REAMS_SVD_THIN, false); }

/* ---- Expansions ---- */

static void take_results(const node *y, value **out) {
    for (int k = 0; k < RESULTS; k++) out[k] = y->out[k];
}

static reams_status run_with_head(const reams_context *ctx, const call *c) {
    const view head = view_range(*c->output[0], c->result[0].ndim - 1, 0, extent_back(c->input[1], 1), 1);
    return copy_view(ctx, c->input[1], &head);
}

/* With new first columns. The others may be nearly all of a large matrix, and stay where they are. */
OPERATION(with_head) = {.signature = "q(m,l), head(m,n) -> q(m,l)", .run = run_with_head};

/* A = Q R and R = X S V^H give U = Q X; a full U goes on with the rest of Q. Phases wait until U is known. */
static void svd_by_qr(graph *g, value *a, bool is_full, bool right_leads, value **out) {
    const int64_t n = cols_of(a);
    const node *reduced = qr(g, a, is_full ? REAMS_QR_COMPLETE : REAMS_QR_REDUCED);
    take_results(svd(g, slice(g, reduced->out[QR_R], -2, 0, n), REAMS_SVD_THIN, right_leads), out);
    value *q = reduced->out[QR_Q];
    out[SVD_U] = matmul(g, slice(g, q, -1, 0, n), out[SVD_U]);
    if (is_full && right_leads) q = align_phases(g, q, NULL, out[INFO])->out[0];
    if (is_full) out[SVD_U] = APPLY(g, with_head, NULL, q, out[SVD_U])->out[0];
    if (right_leads) return;
    const node *aligned = align_phases(g, out[SVD_U], out[SVD_VH], out[INFO]);
    out[SVD_U] = aligned->out[0], out[SVD_VH] = aligned->out[1];
}

/* A^T = X S Y^H makes A = (Y^H)^T S X^T. */
static void expand_svd(graph *g, const node *y, value **out) {
    const svd_options *o = y->options;
    value *a = y->in[0];
    const bool is_full = o->mode == REAMS_SVD_FULL;
    if (is_empty(a)) {
        give_zeros(g, y, out);
        if (y->out[SVD_U]) out[SVD_U] = eye(g, form_of(y->out[SVD_U]));
        if (y->out[SVD_VH]) out[SVD_VH] = eye(g, form_of(y->out[SVD_VH]));
    } else if (o->hermitian) {
        take_results(svd(g, mirror_lower(g, a, NULL), o->mode, false), out);
    } else if (rows_of(a) >= cols_of(a)) {
        svd_by_qr(g, a, is_full && y->out[SVD_U], o->right_leads, out);
    } else {
        svd_by_qr(g, transpose(g, a), is_full && y->out[SVD_VH], true, out);
        value *left = out[SVD_U];
        out[SVD_U] = transpose(g, out[SVD_VH]), out[SVD_VH] = transpose(g, left);
    }
}

static void expand_svdvals(graph *g, const node *y, value **out) {
    const svd_options thin = {REAMS_SVD_THIN, ((const svd_options *)y->options)->hermitian};
    const node *whole = APPLY(g, svd, &thin, y->in[0]);
    out[0] = whole->out[SVD_S], out[INFO] = whole->out[INFO];
}

/* ---- One record ---- */

static const view *transposed_in(view *room, const view *v) {
    return v ? *room = view_transposed(*v), room : NULL;
}

static reams_status submit_svd(const reams_context *ctx, const call *c, const view *u, const view *s,
                               const view *vh) {
    const svd_options *o = c->options;
    const view *a = c->input[0];
    if (o->hermitian || form_size(&a->form) == 0) return run_expansion(ctx, c);
    const bool is_wide = extent_back(a, 2) < extent_back(a, 1);
    view room[3];
    work w = {OP_SVD, c->dtype, &c->batch, .parameter.right_leads = o->right_leads || is_wide,
              .operand = {{is_wide ? transposed_in(room, a) : a, 2},
                          {is_wide ? transposed_in(room + 1, vh) : u, 2, true},
                          {s, 1, true},
                          {is_wide ? transposed_in(room + 2, u) : vh, 2, true},
                          [INFO_OPERAND] = {c->output[INFO], 0, true}}};
    const bool is_square = extent_back(a, 2) == extent_back(a, 1); /* which a QR first would not help */
    return is_square ? submit(ctx, &w) : submit_or_expand(ctx, c, &w);
}

static reams_status run_svd(const reams_context *ctx, const call *c) {
    return submit_svd(ctx, c, c->output[SVD_U], c->output[SVD_S], c->output[SVD_VH]);
}

static reams_status run_svdvals(const reams_context *ctx, const call *c) {
    return submit_svd(ctx, c, NULL, c->output[0], NULL);
}

/* ---- Derivatives ---- */

/* Columns of U or of V. The cotangent may be NULL. */
typedef struct vectors {
    value *columns, *bar, *in_reach;
} vectors;

static value *columns_of(graph *g, value *a, int k, int64_t start, int64_t count) {
    return a ? slice(g, k == SVD_VH ? adjoint(g, a) : a, -1, start, count) : NULL;
}

static vectors vectors_of(graph *g, const node *y, value *const *bar, int k, int64_t start, int64_t count) {
    value *reach = reach_of(bar, k), *of_values = start == 0 ? reach_of(bar, SVD_S) : NULL;
    return (vectors){
        columns_of(g, y->out[k], k, start, count), columns_of(g, bar[k], k, start, count),
        vectors_in_reach(g, columns_of(g, reach, k, start, count), is_guessed(reach), of_values)};
}

static value *either_in_reach(graph *g, vectors u, vectors v) {
    return (u.bar && !u.in_reach) || (v.bar && !v.in_reach) ? NULL : plus(g, u.in_reach, v.in_reach);
}

static value *turn_within(graph *g, vectors u) {
    return u.bar ? skew_part(g, matmul(g, adjoint(g, u.columns), u.bar)) : NULL;
}

/* U and V turn together by the Hermitian part of U^H dA V over s_j - s_i, and against each other by its skew
 * part over s_j + s_i. */
static value *turns_of(graph *g, vectors u, value *s, vectors v) {
    value *left = turn_within(g, u), *right = turn_within(g, v),
          *resolution = per_row(g, resolution_of(g, s));
    value *gaps = if_resolved(g, subtract(g, per_column(g, s), per_row(g, s)), resolution);
    value *sums = if_resolved(g, add(g, per_column(g, s), per_row(g, s)), resolution);
    value *against = plus(g, left, right ? negative(g, right) : NULL);
    against = is_complex(dtype_of(against)) ? over(g, against, sums) : divide_off_diagonal(g, against, sums);
    value *turns = add(g, divide_off_diagonal(g, plus(g, left, right), gaps), against);
    return confine(g, turns, pairs_in_reach(g, either_in_reach(g, u, v)));
}

/* The vectors of the longer side also leave their span, by (I - U U^H) dA V S^-1. The rest of a full U then
 * moves to stay orthogonal to them, which determines it only if it is one vector. */
static value *leaving_span(graph *g, vectors u, vectors rest, value *s) {
    value *divisors = per_column(g, if_resolved(g, s, resolution_of(g, s)));
    value *own = confine(g, over(g, outside_span(g, u.columns, u.bar), divisors), per_column(g, u.in_reach));
    if (!rest.bar || is_empty(rest.bar)) return own;
    if (cols_of(rest.bar) > 1) { /* their term is then zero or NaN, and so are its own derivatives */
        rest.bar = confine(g, undetermined(g, rest.bar), per_column(g, rest.in_reach));
        rest.columns = stop_gradient(g, rest.columns);
    } else if (is_complex(dtype_of(rest.bar))) {
        rest.bar = with_fixed_phase(g, rest.columns, rest.bar, turning(g, rest.columns, rest.bar));
    }
    value *followed = over(g, matmul(g, rest.columns, matmul(g, adjoint(g, rest.bar), u.columns)), divisors);
    return subtract(g, own, confine(g, followed, per_matrix(g, sum_along(g, rest.in_reach, -1))));
}

static value *through_vectors(graph *g, const node *y, value *const *bar, vectors u, vectors v) {
    value *s = y->out[SVD_S];
    const int64_t k = cols_of(s);
    if (is_complex(y->dtype)) {
        value *rate = plus(g, turning(g, u.columns, u.bar), turning(g, v.columns, v.bar));
        u.in_reach = either_in_reach(g, u, v), u.bar = with_fixed_phase(g, u.columns, u.bar, rate);
    }
    value *left =
        matmul(g, u.columns, plus(g, turns_of(g, u, s, v), diagonal_matrix(g, bar[SVD_S], y->dtype)));
    if (u.bar && rows_of(y->out[SVD_U]) > k)
        left =
            add(g, left, leaving_span(g, u, vectors_of(g, y, bar, SVD_U, k, cols_of(y->out[SVD_U]) - k), s));
    value *whole = matmul(g, left, adjoint(g, v.columns));
    if (!v.bar || cols_of(y->out[SVD_VH]) == k) return whole;
    value *right = leaving_span(g, v, vectors_of(g, y, bar, SVD_VH, k, rows_of(y->out[SVD_VH]) - k), s);
    return add(g, whole, matmul(g, u.columns, adjoint(g, right)));
}

static void svd_backward(graph *g, const node *y, value *const *bar, value **out) {
    const int64_t k = cols_of(y->out[SVD_S]);
    const vectors u = vectors_of(g, y, bar, SVD_U, 0, k), v = vectors_of(g, y, bar, SVD_VH, 0, k);
    out[0] = u.bar || v.bar ? through_vectors(g, y, bar, u, v)
                            : through_values(g, u.columns, bar[SVD_S], reach_of(bar, SVD_S), v.columns);
    if (((const svd_options *)y->options)->hermitian)
        out[0] = fold_into_triangle(g, hermitian_part(g, out[0]), REAMS_LOWER);
}

static const char *const modes[] = {"full", "thin", NULL};

OPERATION(svd) = {
    .summary = "singular values and vectors",
    .signature = "a(m,n) -> U(m,u), S:real(k), Vh(v,n), info",
    .failure = NO_SINGULAR_VALUE,
    .options_bytes = sizeof(svd_options),
    .parameters = {CHOICE(svd_options, mode, "square U and Vh, or only the vectors that have a value", modes),
                   HERMITIAN(svd_options)},
    .check = check_svd,
    .run = run_svd,
    .expand = expand_svd,
    .backward = svd_backward,
    .refuses_non_finite = true,
};

OPERATION(svdvals) = {
    .summary = "singular values",
    .signature = "a(m,n) -> S:real(k), info",
    .failure = NO_SINGULAR_VALUE,
    .options_bytes = sizeof(svd_options),
    .parameters = {HERMITIAN(svd_options)},
    .check = check_svd,
    .run = run_svdvals,
    .expand = expand_svdvals,
    .refuses_non_finite = true,
};

reams_status reams_svd(const reams_context *ctx, const reams_tensor *a, reams_svd_mode mode, reams_tensor **u,
                       reams_tensor **s, reams_tensor **vh, reams_tensor **info) {
    return run_operation(ctx, &svd_operation, &(arguments){{a}, &(svd_options){mode}, {u, s, vh}, info});
}

reams_status reams_svdvals(const reams_context *ctx, const reams_tensor *a, reams_tensor **s,
                           reams_tensor **info) {
    return run_operation(ctx, &svdvals_operation, &(arguments){{a}, &(svd_options){0}, {s}, info});
}
