/* Condition numbers. */
#include "ops/elements.h"
#include "ops/svd.h"

_Static_assert((int)REAMS_COND_1 == NORM_ONE && (int)REAMS_COND_MINUS_INF == NORM_MINUS_INFINITY,
               "one order");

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

static const char *const norms[] = {"2", "-2", "fro", "nuc", "1", "-1", "inf", "-inf", NULL};

const operation cond_operation = {{"cond", "condition numbers", 1, 1, 1, .has_info = true, .inputs = {"a"},
                                   .outputs = {"cond"},
                                   .parameters = {{"p", "the norm", REAMS_CHOICE, norms}}},
                                  infer_cond,
                                  run_cond,
                                  .failure = SVD_FAILURE,
                                  .refuses_non_finite = true};

reams_status reams_cond(const reams_context *ctx, const reams_tensor *a, reams_cond_norm p,
                        reams_tensor **cond, reams_tensor **info) {
    return run_operation(ctx, &cond_operation, &(arguments){{a}, {p}, {cond}, info});
}
