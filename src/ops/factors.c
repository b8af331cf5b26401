/* LU, Cholesky and QR. */
#include "ops/factors.h"

#include "core/views.h"
#include "ops/elements.h"
#include "ops/operation.h"

static reams_status infer_lu(call *c) {
    TRY(expect_stack(c, 0, 2));
    int64_t rows = extent_back(c->input[0], 2), cols = extent_back(c->input[0], 1);
    TRY(declare_result(c, 0, c->dtype, 2, rows, cols));
    return declare_result(c, 1, REAMS_INT32, 1, smaller(rows, cols), 0);
}

const operation lu_factor_operation = {
    .about = {"lu_factor", "LU factors with partial pivoting", 1, 2, .has_info = true, .failure = SINGULAR,
              .inputs = {"a"}, .outputs = {"lu", "pivots"}},
    .infer = infer_lu,
    .run = run_as_record,
    .code = OP_LU,
};

reams_status reams_lu_factor(const reams_context *ctx, const reams_tensor *a, reams_tensor **lu,
                             reams_tensor **pivots, reams_tensor **info) {
    return run_operation(ctx, &lu_factor_operation, &(arguments){{a}, .output = {lu, pivots}, info});
}

/* ---- Cholesky ---- */

reams_status cholesky_view(const reams_context *ctx, const view *a, const view *lower, const view *info) {
    return submit(ctx, &(work){OP_CHOLESKY, a->form.dtype, &info->form,
                               .operand = {{a, 2}, {lower, 2, true}, [INFO_OPERAND] = {info, 0, true}}});
}

reams_status infer_like_square(call *c) {
    TRY(expect_square(c, 0));
    c->result[0] = c->input[0]->form;
    return REAMS_OK;
}

/* A's upper triangle is the lower one of conj(A), whose factor is U^T. */
static reams_status run_cholesky(const reams_context *ctx, call *c) {
    if (form_size(&c->result[0]) == 0) return fill_view(ctx, &c->info, INFO_FINE);
    if (c->parameter[0] == REAMS_LOWER) return cholesky_view(ctx, c->input[0], &c->output[0], &c->info);
    view a = view_transposed(*c->input[0]), lower = view_transposed(c->output[0]);
    return cholesky_view(ctx, &a, &lower, &c->info);
}

const operation cholesky_operation = {
    .about = {"cholesky", "Cholesky factors of positive definite matrices", 1, 1, 1, .has_info = true,
              .failure = "is not positive definite, at the leading minor of order", .inputs = {"a"},
              .outputs = {"factor"},
              .parameters = {{"triangle", "the triangle that is read, and that of the factor", REAMS_CHOICE,
                              lower_or_upper}}},
    .infer = infer_like_square,
    .run = run_cholesky,
    .needs_outputs = true,
};

reams_status reams_cholesky(const reams_context *ctx, const reams_tensor *a, reams_triangle triangle,
                            reams_tensor **factor, reams_tensor **info) {
    return run_operation(ctx, &cholesky_operation, &(arguments){{a}, {triangle}, {factor}, info});
}

/* ---- QR ---- */

reams_status qr_view(const reams_context *ctx, const view *a, const view *q, const view *r,
                     const view *info) {
    return submit(ctx,
                  &(work){OP_QR, a->form.dtype, &info->form,
                          .operand = {{a, 2}, {q, 2, true}, {r, 2, true}, [INFO_OPERAND] = {info, 0, true}}});
}

static reams_status infer_qr(call *c) {
    TRY(expect_stack(c, 0, 2));
    int64_t rows = extent_back(c->input[0], 2), cols = extent_back(c->input[0], 1);
    int64_t inner = c->parameter[0] == REAMS_QR_COMPLETE ? rows : smaller(rows, cols);
    TRY(declare_result(c, 0, c->dtype, 2, rows, c->parameter[0] == REAMS_QR_R_ONLY ? 0 : inner));
    return declare_result(c, 1, c->dtype, 2, inner, cols);
}

reams_status fill_identity(const reams_context *ctx, const view *q) {
    if (!q->storage) return REAMS_OK;
    view diagonal = view_diagonal(*q, 0, q->form.ndim - 2, q->form.ndim - 1);
    TRY(fill_view(ctx, q, 0));
    return fill_view(ctx, &diagonal, 1);
}

static reams_status run_qr(const reams_context *ctx, call *c) {
    view q = c->parameter[0] == REAMS_QR_R_ONLY ? (view){0} : c->output[0];
    if (form_size(&c->input[0]->form) == 0) {
        TRY(fill_identity(ctx, &q));
        return fill_view(ctx, &c->info, INFO_FINE);
    }
    /* Kernels take R's height from Q's width. */
    if (q.storage || c->parameter[0] != REAMS_QR_COMPLETE)
        return qr_view(ctx, c->input[0], &q, &c->output[1], &c->info);
    TRY(view_new(ctx, &c->result[0], SCRATCH, &q));
    reams_status status = qr_view(ctx, c->input[0], &q, &c->output[1], &c->info);
    view_free_scratch(ctx, &q);
    return status;
}

static const char *const qr_modes[] = {"reduced", "complete", "r", NULL};

const operation qr_operation = {
    .about = {"qr", "QR factors", 1, 2, 1, .has_info = true, .inputs = {"a"}, .outputs = {"Q", "R"},
              .parameters = {{"mode", "how much of Q", REAMS_CHOICE, qr_modes}}},
    .infer = infer_qr,
    .run = run_qr,
};

reams_status reams_qr(const reams_context *ctx, const reams_tensor *a, reams_qr_mode mode, reams_tensor **q,
                      reams_tensor **r, reams_tensor **info) {
    return run_operation(ctx, &qr_operation, &(arguments){{a}, {mode}, {q, r}, info});
}
