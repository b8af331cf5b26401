/* Marginal covariances. Column k of (J'J)^-1 is the solution x of J'J x = e_k.
 *
 * Rounding may give a singular J'J a factor, so each solution is checked against J itself: |J x|^2 = x_k. If
 * a gauge is free, x is nearly all in J's null space, and the two are far apart. */
#include "core/views.h"
#include "graph/elements.h"
#include "optimize/problem/evaluate.h"

#include <inttypes.h>
#include <math.h>

static const double AGREEMENT = 1e-3;
enum { MOST_REFINEMENTS = 3 };

static reams_status prepare(const reams_context *ctx, reams_problem *p) {
    TRY(open_system(ctx, p, p->system ? p->system->solver.wanted : REAMS_LINEAR_AUTO));
    problem_system *s = p->system;
    TRY(evaluate_cost(ctx, p, false));
    TRY(linearise(ctx, p, false));
    TRY(sum_products(ctx, s, TOTAL_ROUNDING, &s->squares, NULL, NULL));
    TRY(look_at_sweeps(ctx, &s->sweeper));
    if (!isfinite(s->sweeper.seen.total[TOTAL_COST])) return name_fault(ctx, p, true);
    if (!isfinite(s->sweeper.seen.total[TOTAL_ROUNDING])) return name_fault(ctx, p, false);
    TRY(run_sweep(ctx, &s->sweeper,
                  &(sweep_task){SWEEP_DAMP, {&s->damping, &s->squares, &s->squares}, .factor = 0}));
    TRY(prefer_factors(ctx, &s->solver));
    return prepare_normal_solver(ctx, &s->solver, &s->damping);
}

/* Sets the relative difference between |J x|^2 and x_k, where x is the step and e_k the descent. */
static reams_status check_column(const reams_context *ctx, problem_system *s, double *error) {
    TRY(sum_products(ctx, s, TOTAL_PROMISE, &s->step, &s->descent, NULL));
    TRY(sum_image(ctx, s, &s->step));
    TRY(look_at_sweeps(ctx, &s->sweeper));
    const double *total = s->sweeper.seen.total;
    *error = s->solver.is_settled ? fabs(total[TOTAL_IMAGE] / total[TOTAL_PROMISE] - 1) : INFINITY;
    return REAMS_OK;
}

/* x += (J'J)^-1 (e_k - J' J x), from the J x that the check has left. */
static reams_status refine_column(const reams_context *ctx, problem_system *s) {
    const view *unmet = &s->taken, *correction = &s->sizes;
    TRY(multiply_blocks_back(ctx, &s->j, &(block_product){s->j.bands, unmet, &s->descent, -1, image_of(s)}));
    TRY(solve_normal(ctx, &s->solver, EXACTLY, unmet, correction));
    return map_view(ctx, &s->step, &(mapping){MAP_ADD, &s->step, correction});
}

/* Leaves the block's part of one column in `out`. */
static reams_status find_column(const reams_context *ctx, const reams_variables *v, int64_t block, int k,
                                const view *out) {
    problem_system *s = v->problem->system;
    const int64_t first = v->first_column + block * v->freedom;
    const view one = part_of(&s->descent, first + k, 1, (int64_t[]){1}),
               found = part_of(&s->step, first, 1, out->form.shape);
    const double close = s->j.dtype == REAMS_FLOAT32 ? 1e-5 : 1e-9;
    double error = 0;
    TRY(fill_view(ctx, &s->descent, 0));
    TRY(fill_view(ctx, &one, 1));
    TRY(solve_normal(ctx, &s->solver, EXACTLY, &s->descent, &s->step));
    TRY(check_column(ctx, s, &error));
    for (int round = 0; round < MOST_REFINEMENTS && error > close && error < 0.5; round++) {
        TRY(refine_column(ctx, s));
        TRY(check_column(ctx, s, &error));
    }
    if (error < AGREEMENT) return copy_view(ctx, &found, out);
    return fail(REAMS_ERROR_NUMERICAL,
                "block %" PRId64
                " has no covariance, since the residuals do not determine every variable in %s; if the whole "
                "can move at no cost, hold enough of it constant",
                block, reams_dtype_name(v->problem->dtype));
}

static reams_status find_covariances(const reams_context *ctx, holdings *passing, const reams_variables *v,
                                     const reams_tensor *given, reams_tensor **out) {
    const int32_t *indices = NULL;
    int64_t count = 0;
    view constant, columns, symmetric;
    TRY(read_indices(ctx, passing, v, given, &indices, &count));
    TRY(read_on_host(ctx, passing, &v->constant, REAMS_INT32, &constant));
    const reams_form form = {v->problem->dtype, 3, {count, v->freedom, v->freedom}};
    TRY(hold_array(ctx, passing, &form, &columns));
    TRY(hold_array(ctx, passing, &form, &symmetric));
    TRY(fill_view(ctx, &columns, 0));
    if (count && !v->is_constant) TRY(prepare(ctx, v->problem));
    for (int64_t n = 0; n < count; n++)
        for (int k = 0; k < v->freedom; k++) {
            const int64_t block = indices ? indices[n] : n;
            const view column = view_select(view_select(columns, 0, n), 0, k);
            if (!((const int32_t *)view_data(&constant))[block * v->freedom + k])
                TRY(find_column(ctx, v, block, k, &column));
        }
    const view rows = view_transposed(columns);
    TRY(map_view(ctx, &symmetric, &(mapping){MAP_ADD, &columns, &rows}));
    return reams_scale(ctx, &(reams_tensor){1, symmetric}, (reams_scalar){0.5}, out);
}

reams_status reams_variables_covariance(const reams_context *ctx, const reams_variables *variables,
                                        const reams_tensor *indices, reams_tensor **covariances) {
    if (!ctx || !variables) return null_handle("covariance");
    TRY(blame("covariance", check_problem(ctx, variables->problem, true)));
    holdings passing = {0};
    variables->problem->is_busy = true;
    const reams_status status =
        finish_call(ctx, "covariance", find_covariances(ctx, &passing, variables, indices, covariances));
    variables->problem->is_busy = false;
    release_holdings(&passing);
    return status;
}
