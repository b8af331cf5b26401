/* Matrix norms and condition numbers. */
#include "core/views.h"
#include "ops/elements.h"
#include "ops/svd.h"

#include <math.h>

/* Both in the kernels' order. */
static const char *const norms[] = {"2", "-2", "fro", "nuc", "1", "-1", "inf", "-inf", NULL};
static const reams_norm numbers[] = {REAMS_NORM_2,       REAMS_NORM_MINUS_2,  REAMS_NORM_FROBENIUS,
                                     REAMS_NORM_NUCLEAR, REAMS_NORM_1,        REAMS_NORM_MINUS_1,
                                     REAMS_NORM_INF,     REAMS_NORM_MINUS_INF};

static reams_status run_in_norm(const reams_context *ctx, const operation *op, const reams_tensor *a,
                                reams_norm p, reams_tensor **out, reams_tensor **info) {
    if (!ctx || !a) return null_handle(op->about.name);
    for (int i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i] == p) return run_operation(ctx, op, &(arguments){{a}, {i}, {out}, info});
    return refuse("%s: %d is not a reams_norm", op->about.name, p);
}

/* ---- Norms ---- */

static reams_status infer_matrix_norm(call *c) {
    TRY(expect_stack(c, 0, 2));
    return declare_result(c, 0, real_dtype(c->dtype), 0, 0, 0);
}

static view with_last_axis(view v) { return view_insert(v, v.form.ndim, 1, 0); }

/* All but Frobenius's are a norm of one vector: the singular values, or the sums over columns or rows. */
static reams_status compose_matrix_norm(composite *k, const call *c) {
    static const double of_vector[] = {INFINITY, -INFINITY, 2, 1, INFINITY, -INFINITY, INFINITY, -INFINITY};
    int p = (int)c->parameter[0];
    view a = *c->input[0], result = with_last_axis(c->output[0]), vector, info;
    if (count_of_values(&a) == 0) return fill_view(k->ctx, &result, 0);
    if (p == NORM_FROBENIUS) {
        vector = a, result = with_last_axis(result);
    } else if (p < NORM_ONE) {
        svd_factors f = {0};
        TRY(new_stack(k, &c->batch, REAMS_INT32, 0, 0, 0, &info));
        TRY(thin_svd(k, &a, false, &info, &f));
        vector = f.s;
    } else {
        if (p < NORM_INFINITY) a = view_transposed(a);
        TRY(new_stack(k, &c->batch, result.form.dtype, 1, extent_back(&a, 2), 0, &vector));
        view sums = with_last_axis(vector);
        TRY(norm_view(k->ctx, &a, &sums, 1));
    }
    return norm_view(k->ctx, &vector, &result, of_vector[p]);
}

static reams_status run_matrix_norm(const reams_context *ctx, call *c) {
    return run_composite(ctx, c, compose_matrix_norm);
}

const operation matrix_norm_operation = {
    {"matrix_norm", "norms of matrices", 1, 1, 1, .inputs = {"a"}, .outputs = {"norm"},
     .parameters = {{"p", "the norm", REAMS_CHOICE, norms, NORM_FROBENIUS}}},
    infer_matrix_norm,
    run_matrix_norm};

reams_status reams_matrix_norm(const reams_context *ctx, const reams_tensor *a, reams_norm p,
                               reams_tensor **out) {
    return run_in_norm(ctx, &matrix_norm_operation, a, p, out, NULL);
}

/* ---- Condition numbers ---- */

static reams_status infer_cond(call *c) {
    TRY(c->parameter[0] <= NORM_MINUS_TWO ? expect_stack(c, 0, 2) : expect_square(c, 0));
    return declare_result(c, 0, real_dtype(c->dtype), 0, 0, 0);
}

static reams_status compose_cond(composite *k, const call *c) {
    const view *a = c->input[0];
    int64_t n = count_of_values(a);
    svd_factors f = {0};
    view inverse = {0};
    if (n == 0) {
        TRY(fill_view(k->ctx, &c->info, INFO_FINE));
        return is_present(&c->output[0]) ? fill_view(k->ctx, &c->output[0], 0) : REAMS_OK;
    }
    if (c->parameter[0] < NORM_ONE) {
        TRY(thin_svd(k, a, false, &c->info, &f));
    } else {
        TRY(new_stack(k, &c->batch, c->dtype, 2, n, n, &inverse));
        TRY(run_inner_call(k->ctx,
                           &(call){&inv_operation, .input = {a}, .output = {inverse}, .info = c->info}));
        note_provider(k);
    }
    step last = {STEP_COND, {{a, 2}, {&inverse, 2}, {&f.s, 1}, {&c->output[0], 0, true}}, {c->parameter[0]}};
    return run_step(k->ctx, c->dtype, &c->info, &last);
}

static reams_status run_cond(const reams_context *ctx, call *c) {
    return run_composite(ctx, c, compose_cond);
}

const operation cond_operation = {{"cond", "condition numbers", 1, 1, 1, .has_info = true,
                                   .failure = SVD_FAILURE, .inputs = {"a"}, .outputs = {"cond"},
                                   .parameters = {{"p", "the norm", REAMS_CHOICE, norms}}},
                                  infer_cond,
                                  run_cond,
                                  .refuses_non_finite = true};

reams_status reams_cond(const reams_context *ctx, const reams_tensor *a, reams_norm p, reams_tensor **cond,
                        reams_tensor **info) {
    return run_in_norm(ctx, &cond_operation, a, p, cond, info);
}
