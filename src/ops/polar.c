/* The polar decomposition A = W S V^H = (W V^H) (V S V^H), and the nearest rotation. */
#include "ops/elements.h"
#include "ops/svd.h"

enum { FUSED_LARGEST = 4 };

static bool has_own_kernel(const view *a) {
    return extent_back(a, 1) == extent_back(a, 2) && extent_back(a, 1) <= FUSED_LARGEST;
}

static reams_status run_fused(const reams_context *ctx, const call *c, bool rotation) {
    work w = {OP_POLAR,
              c->dtype,
              &c->batch,
              {rotation},
              .operand = {{c->input[0], 2}, {&c->output[0], 2, true}, {&c->output[1], 2, true}}};
    w.operand[INFO_OPERAND] = (operand){&c->info, 0, true};
    return submit(ctx, &w);
}

static reams_status infer_polar(call *c) {
    TRY(expect_stack(c, 0, 2));
    int64_t m = extent_back(c->input[0], 2), n = extent_back(c->input[0], 1);
    TRY(declare_result(c, 0, c->dtype, 2, m, n));
    return declare_result(c, 1, c->dtype, 2, n, n);
}

static reams_status compose_polar(composite *k, const call *c) {
    const view *a = c->input[0], *u = &c->output[0], *p = &c->output[1];
    svd_factors f;
    if (!count_of_values(a)) {
        TRY(fill_view(k->ctx, &c->info, INFO_FINE));
        return is_present(p) ? fill_view(k->ctx, p, 0) : REAMS_OK;
    }
    if (has_own_kernel(a)) return run_fused(k->ctx, c, false);
    TRY(thin_svd(k, a, true, &c->info, &f));
    if (is_present(u)) TRY(matmul_view(k->ctx, &f.u, &f.vh, u));
    if (!is_present(p)) return REAMS_OK;
    TRY(make_adjoint(k->ctx, &f.vh));
    return assemble_hermitian(k, f.vh, &f.s, &c->info, p);
}

/* W D V^H, where the diagonal D of phases takes out det(W V^H) at least cost. */
static reams_status compose_nearest_rotation(composite *k, const call *c) {
    const view *a = c->input[0], *rotation = &c->output[0];
    svd_factors f;
    view sign, its_info;
    if (!count_of_values(a)) return fill_view(k->ctx, &c->info, INFO_FINE);
    if (has_own_kernel(a) && !is_complex(c->dtype)) return run_fused(k->ctx, c, true);
    TRY(thin_svd(k, a, is_present(rotation), &c->info, &f));
    if (!is_present(rotation)) return REAMS_OK;
    TRY(new_stack(k, &c->batch, c->dtype, 0, 0, 0, &sign));
    TRY(new_stack(k, &c->batch, REAMS_INT32, 0, 0, 0, &its_info));
    TRY(matmul_view(k->ctx, &f.u, &f.vh, rotation));
    TRY(run_inner_call(k->ctx,
                       &(call){&slogdet_operation, .input = {rotation}, .output = {sign}, .info = its_info}));
    TRY(run_step(k->ctx, c->dtype, &c->info, &(step){STEP_TURN, {{&f.s, 1}, {&sign, 0}, {&f.vh, 2, true}}}));
    return matmul_view(k->ctx, &f.u, &f.vh, rotation);
}

static reams_status run_polar(const reams_context *ctx, call *c) {
    return run_composite(ctx, c, compose_polar);
}
static reams_status run_nearest_rotation(const reams_context *ctx, call *c) {
    return run_composite(ctx, c, compose_nearest_rotation);
}

const operation polar_operation = {{"polar", "polar decompositions", 1, 2, .has_info = true,
                                    .failure = SVD_FAILURE, .inputs = {"a"}, .outputs = {"U", "P"}},
                                   infer_polar,
                                   run_polar,
                                   .refuses_non_finite = true};

const operation nearest_rotation_operation = {
    {"nearest_rotation", "the nearest orthogonal or unitary matrices of determinant +1", 1, 1,
     .has_info = true, .failure = SVD_FAILURE, .inputs = {"a"}, .outputs = {"rotation"}},
    infer_like_square,
    run_nearest_rotation,
    .refuses_non_finite = true};

reams_status reams_polar(const reams_context *ctx, const reams_tensor *a, reams_tensor **u, reams_tensor **p,
                         reams_tensor **info) {
    return run_operation(ctx, &polar_operation, &(arguments){{a}, .output = {u, p}, info});
}

reams_status reams_nearest_rotation(const reams_context *ctx, const reams_tensor *a, reams_tensor **rotation,
                                    reams_tensor **info) {
    return run_operation(ctx, &nearest_rotation_operation, &(arguments){{a}, .output = {rotation}, info});
}
