/* A problem as one Jacobian and some vectors, with a column for each direction of each free block. */
#pragma once
#include "optimize/problem/parts.h"
#include "sparse/block/normal_solver.h"

/* Where sweeps leave their sums. */
enum {
    TOTAL_COST,
    TOTAL_SLOPE,
    TOTAL_ROUNDING,
    TOTAL_FIRST_ROUNDING,
    TOTAL_PROMISE,
    TOTAL_DAMPED,
    TOTAL_TAKEN,
    TOTAL_IMAGE,
    TOTAL_FADED,
    TOTAL_SQUARES,
    TOTAL_HELD
};

typedef struct system {
    holdings held;
    sweeper sweeper;
    block_jacobian j;
    normal_solver solver;
    bool has_bounds;

    view costs, residuals;              /* of each residual block, and of each row */
    view descent, squares;              /* -J'r and the diagonal of J'J; these and the rest are by column */
    view weights, damping, step, taken; /* the last is the step within the bounds */
    view held_columns, sizes, first_sizes;
} problem_system;

/* Makes the problem's system unless it has one for that solver, and readies it for a new call. */
reams_status open_system(const reams_context *ctx, reams_problem *p, reams_linear_solver wanted);
void forget_system(reams_problem *p);

/* The variables' part of a vector over the columns, as (count, freedom). */
static inline view columns_of(const reams_variables *v, const view *vector) {
    return part_of(vector, v->first_column, 2, v->lower.form.shape);
}

/* Sets a total to the sum of a b c, of which the last two may be NULL. */
static inline reams_status sum_products(const reams_context *ctx, const problem_system *s, int total,
                                        const view *a, const view *b, const view *c) {
    return run_sweep(ctx, &s->sweeper, &(sweep_task){SWEEP_PRODUCT, {a, b, c}, total});
}

static inline const view *image_of(const problem_system *s) { return &s->solver.schur.per_row; }

/* Sets that to J x, until the next solve, and TOTAL_IMAGE to its square. */
reams_status sum_image(const reams_context *ctx, const problem_system *s, const view *x);
