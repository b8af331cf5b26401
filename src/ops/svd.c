/* The singular value decomposition. Back ends see no wide matrices, and no long thin ones. */
#include "ops/svd.h"

#include "core/views.h"
#include "ops/elements.h"
#include "ops/factors.h"

/* Of one batch. All but `info` may be NULL or without storage. The shapes of u and vh say whether they are
 * full. */
typedef struct svd_results {
    const view *u, *s, *vh, *info;
} svd_results;

static work work_of(op_code op, const view *a, svd_results to, bool right_leads) {
    return (work){
        op,
        a->form.dtype,
        &to.info->form,
        {right_leads},
        .operand = {
            {a, 2}, {to.u, 2, true}, {to.s, 1, true}, {to.vh, 2, true}, [INFO_OPERAND] = {to.info, 0, true}}};
}

static reams_status factor_directly(composite *k, op_code op, const view *a, svd_results to,
                                    bool right_leads) {
    work w = work_of(op, a, to, right_leads);
    TRY(submit(k->ctx, &w));
    note_provider(k);
    return REAMS_OK;
}

reams_status reduce_by_qr(composite *k, const view *a, int64_t width, const view *info, view *q, view *r) {
    int64_t m = extent_back(a, 2), n = extent_back(a, 1);
    *q = (view){0};
    if (width) TRY(new_stack(k, &info->form, a->form.dtype, 2, m, width, q));
    TRY(new_stack(k, &info->form, a->form.dtype, 2, larger(width, n), n, r));
    TRY(qr_view(k->ctx, a, q, r, info));
    *r = view_range(*r, r->form.ndim - 2, 0, n, 1);
    return REAMS_OK;
}

/* A = Q R and R = X S V^H give U = Q X; a full U goes on with the rest of Q. Phases wait until U is known. */
static reams_status factor_after_qr(composite *k, const view *a, svd_results to, bool right_leads) {
    const reams_form *batch = &to.info->form;
    reams_dtype dtype = a->form.dtype;
    int64_t m = extent_back(a, 2), n = extent_back(a, 1);
    int64_t width = is_present(to.u) ? extent_back(to.u, 1) : is_present(to.vh) && !right_leads ? n : 0;
    view q, r, x = {0}, u = {0};
    TRY(reduce_by_qr(k, a, width, to.info, &q, &r));
    if (width) TRY(new_stack(k, batch, dtype, 2, n, n, &x));
    TRY(factor_directly(k, OP_SVD, &r, (svd_results){&x, to.s, to.vh, to.info}, right_leads));
    if (!width) return REAMS_OK;

    if (is_present(to.u)) u = *to.u;
    if (!is_present(to.u)) TRY(new_stack(k, batch, dtype, 2, m, n, &u));
    int32_t last = u.form.ndim - 1;
    view q_thin = view_range(q, last, 0, n, 1), u_thin = view_range(u, last, 0, n, 1);
    TRY(matmul_view(k->ctx, &q_thin, &x, &u_thin));
    if (width > n) {
        view q_rest = view_range(q, last, n, m - n, 1), u_rest = view_range(u, last, n, m - n, 1);
        TRY(copy_view(k->ctx, &q_rest, &u_rest));
        if (right_leads) u = u_rest;
    } else if (right_leads) {
        return REAMS_OK;
    }
    return run_step(k->ctx, dtype, to.info,
                    &(step){STEP_ALIGN, {{&u, 2, true}, {right_leads ? NULL : to.vh, 2, true}}});
}

static reams_status factor_upright(composite *k, const view *a, svd_results to, bool right_leads) {
    enum { LANE_SIDE = 8, TEAM_SIDE = 128 };
    int64_t m = extent_back(a, 2), n = extent_back(a, 1);
    bool is_tall = (m > LANE_SIDE && m >= 2 * n) || (m > TEAM_SIDE && n <= TEAM_SIDE);
    if (!is_tall) return factor_directly(k, OP_SVD, a, to, right_leads);
    work whole = work_of(OP_TALL_SVD, a, to, right_leads);
    if (is_fused(k->ctx, &whole)) return factor_directly(k, OP_TALL_SVD, a, to, right_leads);
    return factor_after_qr(k, a, to, right_leads);
}

/* A^T = X S Y^H makes A = (Y^H)^T S X^T, so a wide matrix needs only transposed views. */
static reams_status svd_view(composite *k, const view *a, svd_results results) {
    if (extent_back(a, 2) >= extent_back(a, 1)) return factor_upright(k, a, results, false);
    view upright = view_transposed(*a), left = {0}, right = {0};
    if (is_present(results.vh)) left = view_transposed(*results.vh);
    if (is_present(results.u)) right = view_transposed(*results.u);
    return factor_upright(k, &upright, (svd_results){&left, results.s, &right, results.info}, true);
}

reams_status thin_svd(composite *k, const view *a, bool with_vectors, const view *info, svd_factors *f) {
    int64_t values = count_of_values(a);
    *f = (svd_factors){0};
    TRY(new_stack(k, &info->form, real_dtype(a->form.dtype), 1, values, 0, &f->s));
    if (with_vectors) {
        TRY(new_stack(k, &info->form, a->form.dtype, 2, extent_back(a, 2), values, &f->u));
        TRY(new_stack(k, &info->form, a->form.dtype, 2, values, extent_back(a, 1), &f->vh));
    }
    return svd_view(k, a, (svd_results){&f->u, &f->s, &f->vh, info});
}

static reams_status infer_svd(call *c) {
    TRY(expect_stack(c, 0, 2));
    int64_t m = extent_back(c->input[0], 2), n = extent_back(c->input[0], 1),
            k = count_of_values(c->input[0]);
    bool full = c->parameter[0] == REAMS_SVD_FULL;
    TRY(declare_result(c, 0, c->dtype, 2, m, full ? m : k));
    TRY(declare_result(c, 1, real_dtype(c->dtype), 1, k, 0));
    return declare_result(c, 2, c->dtype, 2, full ? n : k, n);
}

static reams_status compose_svd(composite *k, const call *c) {
    if (count_of_values(c->input[0]))
        return svd_view(k, c->input[0], (svd_results){&c->output[0], &c->output[1], &c->output[2], &c->info});
    TRY(fill_identity(k->ctx, &c->output[0]));
    TRY(fill_identity(k->ctx, &c->output[2]));
    return fill_view(k->ctx, &c->info, INFO_FINE);
}

static reams_status infer_svdvals(call *c) {
    TRY(expect_stack(c, 0, 2));
    return declare_result(c, 0, real_dtype(c->dtype), 1, count_of_values(c->input[0]), 0);
}

static reams_status compose_svdvals(composite *k, const call *c) {
    if (!count_of_values(c->input[0])) return fill_view(k->ctx, &c->info, INFO_FINE);
    return svd_view(k, c->input[0], (svd_results){.s = &c->output[0], .info = &c->info});
}

static reams_status run_svd(const reams_context *ctx, call *c) { return run_composite(ctx, c, compose_svd); }
static reams_status run_svdvals(const reams_context *ctx, call *c) {
    return run_composite(ctx, c, compose_svdvals);
}

static const char *const modes[] = {"full", "thin", NULL};

const operation svd_operation = {
    {"svd", "singular values and vectors", 1, 3, 1, .has_info = true, .failure = SVD_FAILURE, .inputs = {"a"},
     .outputs = {"U", "S", "Vh"},
     .parameters = {{"mode", "square U and Vh, or only the vectors that have a value", REAMS_CHOICE, modes}}},
    infer_svd,
    run_svd,
    .refuses_non_finite = true};

const operation svdvals_operation = {{"svdvals", "singular values", 1, 1, .has_info = true,
                                      .failure = SVD_FAILURE, .inputs = {"a"}, .outputs = {"S"}},
                                     infer_svdvals,
                                     run_svdvals,
                                     .refuses_non_finite = true};

reams_status reams_svd(const reams_context *ctx, const reams_tensor *a, reams_svd_mode mode, reams_tensor **u,
                       reams_tensor **s, reams_tensor **vh, reams_tensor **info) {
    return run_operation(ctx, &svd_operation, &(arguments){{a}, {mode}, {u, s, vh}, info});
}

reams_status reams_svdvals(const reams_context *ctx, const reams_tensor *a, reams_tensor **s,
                           reams_tensor **info) {
    return run_operation(ctx, &svdvals_operation, &(arguments){{a}, .output = {s}, info});
}
