#include "cuda/factor_kernels.h"

#include "cuda/kernels.h"
#include "cuda/spectral_kernels.h"
#include "cuda/staging.h"

/* The largest complex128 matrices would fill all of a multiprocessor's registers. */
static bool outgrows_registers(const record *r) {
    return r->dtype == REAMS_COMPLEX128 && larger(r->operand[0].rows, r->operand[0].cols) > TEAM_LARGEST / 2;
}

static fitness factor_fit(const record *r) { return outgrows_registers(r) ? UNFIT : team_fit(r); }

bool suits_paged_team(const reams_context *ctx, const record *r) {
    enum { PAGED_BYTES = 224 << 10 };
    return (r->op == OP_SOLVE || r->op == OP_INVERSE) && outgrows_registers(r) &&
           gpu_of(ctx)->shared_limit >= PAGED_BYTES;
}

/* It substitutes for this many sides at once. For more, products are faster. */
static fitness paged_fit(const record *r) {
    enum { PAGE = 32 };
    return !team_fit(r) ? UNFIT : sides_of(r) <= PAGE ? BEST : ABLE;
}

static int sides_at_once(const record *r) { return sides_of(r) > 1 ? 8 : 1; }

static reams_status launch_solve(const reams_context *ctx, const record *r) {
    return launch_team(ctx, r, "lu_team", sides_at_once(r));
}
static reams_status launch_inverse(const reams_context *ctx, const record *r) {
    return launch_team(ctx, r, "inverse_team", 1);
}
static reams_status launch_paged(const reams_context *ctx, const record *r) {
    return launch_team(ctx, r, "paged_team", sides_at_once(r));
}
static reams_status launch_cholesky(const reams_context *ctx, const record *r) {
    return launch_team(ctx, r, "cholesky_team", 1);
}
static reams_status launch_substitute(const reams_context *ctx, const record *r) {
    return launch_team(ctx, r, "substitute_team", sides_at_once(r));
}

/* ---- QR: also of matrices too thin for panels and products to pay ---- */

/* A block for each matrix beats a call of cuSOLVER for each when they are many for their size. */
static fitness qr_fit(const record *r) {
    enum { THIN = 16 };
    int64_t width = larger(r->operand[0].cols, r->operand[1].cols);
    if (factor_fit(r) || suits_tall_qr(r)) return BEST;
    return width <= THIN && r->operand[0].rows * width <= 32768 * smaller(r->count, 32) ? BEST : ABLE;
}

static reams_status launch_qr(const reams_context *ctx, const record *r) {
    enum { A, Q, R, WARPS = 4 };
    if (suits_tall_qr(r)) return launch_tall_qr(ctx, r);
    if (factor_fit(r)) return launch_team(ctx, r, "qr_team", 1);
    const stack *q = &r->operand[Q];
    stage s = stage_open(ctx, r);
    record packed_qr = *r;
    stack largest = stage_largest(&s), *a = &packed_qr.operand[A];
    *a = stage_input(&s, PLAN_LU, a->cols, &largest);
    if (q->data) packed_qr.operand[Q] = stage_new(&s, r->dtype, q->rows, q->cols);
    for (int k = 2; k < 4; k++) packed_qr.operand[k] = stage_new(&s, r->dtype, smaller(a->rows, a->cols), 1);
    if (s.status == REAMS_OK)
        s.status = launch_kernel(ctx, &(kernel_choice){"qr_block", r->dtype, WARPS, 1}, &packed_qr, r->count);
    stage_step(&s, STAGE_OUT, &(staged){&r->operand[R], a, .largest = &largest, .plan = PLAN_UPPER});
    stage_step(&s, STAGE_OUT, &(staged){q, &packed_qr.operand[Q], .plan = PLAN_LU});
    return stage_close(&s);
}

const route solve_team = {factor_fit, launch_solve}, inverse_team = {factor_fit, launch_inverse},
            cholesky_team = {factor_fit, launch_cholesky}, qr_team = {qr_fit, launch_qr},
            substitute_team = {factor_fit, launch_substitute}, paged_team = {paged_fit, launch_paged};
