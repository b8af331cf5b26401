#include "cuda/factor_kernels.h"

#include "cuda/vendor_factors.h"

static fitness team_fit(const record *r) { return side_of(r) <= TEAM_LARGEST ? BEST : UNFIT; }

/* A block for each matrix beats a call of cuSOLVER for each when they are many for their width. */
static fitness block_fit(const record *r) {
    const stack *a = &r->operand[0];
    if (team_fit(r)) return BEST;
    if (r->op == OP_LU && suits_cublas_lu(r)) return ABLE;
    double work = (double)a->rows * (double)larger(a->cols, r->operand[1].cols);
    return work <= 32768 * (double)smaller(r->count, 32) ? BEST : ABLE;
}

static int sides_at_once(const record *r) { return sides_of(r) > 1 ? 8 : 1; }

static reams_status launch_solve(const reams_context *ctx, const record *r) {
    return launch_team(ctx, r, "lu_team", sides_at_once(r));
}
static reams_status launch_lu(const reams_context *ctx, const record *r) {
    return team_fit(r) ? launch_solve(ctx, r) : block_lu(ctx, r);
}
static reams_status launch_inverse(const reams_context *ctx, const record *r) {
    return launch_team(ctx, r, "inverse_team", 1);
}
static reams_status launch_cholesky(const reams_context *ctx, const record *r) {
    return launch_team(ctx, r, "cholesky_team", 1);
}
static reams_status launch_qr(const reams_context *ctx, const record *r) {
    return team_fit(r) ? launch_team(ctx, r, "qr_team", 1) : block_qr(ctx, r);
}
static reams_status launch_substitute(const reams_context *ctx, const record *r) {
    return launch_team(ctx, r, "substitute_team", sides_at_once(r));
}

const route lu_team = {block_fit, launch_lu}, solve_team = {team_fit, launch_solve},
            inverse_team = {team_fit, launch_inverse}, cholesky_team = {team_fit, launch_cholesky},
            qr_team = {block_fit, launch_qr}, substitute_team = {team_fit, launch_substitute};
