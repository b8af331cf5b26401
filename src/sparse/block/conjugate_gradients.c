#include "sparse/block/conjugate_gradients.h"

static reams_status turn(const reams_context *ctx, const sweeper *s, const linear_operator *a,
                         const cg_vectors *v, double tolerance, const view *r) {
    TRY(a->precondition(ctx, a->self, r, &v->z));
    return run_sweep(ctx, s, &(sweep_task){SWEEP_CG_TURN, {r, &v->z}, .factor = tolerance});
}

reams_status conjugate_gradients(const reams_context *ctx, sweeper *s, const linear_operator *a,
                                 const cg_vectors *v, cg_limits limits, const view *b, const view *x) {
    TRY(run_sweep(ctx, s, &(sweep_task){SWEEP_CG_START, {x, &v->p}}));
    TRY(turn(ctx, s, a, v, limits.tolerance, b));
    for (int step = 1;; step++) {
        TRY(run_sweep(ctx, s, &(sweep_task){SWEEP_CG_DIRECTION, {&v->p, &v->z}}));
        TRY(a->multiply(ctx, a->self, &v->p, &v->q));
        TRY(run_sweep(ctx, s, &(sweep_task){SWEEP_CG_LENGTH, {&v->q, &v->p, a->shift}}));
        TRY(run_sweep(ctx, s, &(sweep_task){SWEEP_CG_MOVE, {x, b, &v->p, &v->q}}));
        TRY(turn(ctx, s, a, v, limits.tolerance, b));
        if (step % limits.between_looks && step < limits.steps) continue;
        TRY(look_at_sweeps(ctx, s));
        if (s->seen.phase != CG_RUNNING || step == limits.steps) return REAMS_OK;
    }
}
