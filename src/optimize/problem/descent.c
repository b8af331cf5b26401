#include "optimize/problem/descent.h"

#include "graph/elements.h"

reams_status look_at_sums(descent *d, double *seconds) {
    TRY(look_at_sweeps(d->ctx, &d->s->sweeper));
    const double before = d->lap;
    d->lap = seconds_now(), *seconds += d->lap - before;
    return REAMS_OK;
}

/* ---- The state at one point ---- */

/* Rounding x changes the residuals by about eps |J| |x|. */
static void estimate_noise(descent *d) {
    const double cost = d->summary->cost, error = d->eps * d->eps * total_of(d, TOTAL_ROUNDING);
    d->noise =
        4 * (error + (d->eps * cost + sqrt(2 * cost) * sqrt(error)) / sqrt(fmax((double)d->s->j.rows, 1)));
}

reams_status update_weights(const descent *d, double decay) {
    const problem_system *s = d->s;
    return run_sweep(d->ctx, &s->sweeper,
                     &(sweep_task){SWEEP_WEIGH, {&s->weights, &s->squares, &s->descent}, TOTAL_SLOPE, decay});
}

reams_status count_faded(const descent *d, double part, const view *others) {
    const problem_system *s = d->s;
    return run_sweep(
        d->ctx, &s->sweeper,
        &(sweep_task){SWEEP_COUNT_FADED, {&s->squares, others, &s->held_columns}, TOTAL_FADED, part});
}

/* A column that shrinks keeps its weight while steps need damping. Otherwise lambda would have to grow for
 * its sake, and stall the others. */
reams_status survey_point(descent *d, bool *is_finite) {
    const problem_system *s = d->s;
    const view *last_squares = &s->damping;
    TRY(copy_view(d->ctx, &s->squares, last_squares));
    TRY(linearise(d->ctx, d->p, true));
    TRY(count_faded(d, d->eps, last_squares));
    TRY(update_weights(d, d->lambda <= FIRST_LAMBDA ? 0.25 : 1));
    TRY(sum_products(d->ctx, s, TOTAL_ROUNDING, &s->squares, &s->sizes, &s->sizes));
    TRY(sum_products(d->ctx, s, TOTAL_FIRST_ROUNDING, &s->squares, &s->first_sizes, &s->first_sizes));
    TRY(look_at_sums(d, &d->summary->jacobian_seconds));
    d->slope = total_of(d, TOTAL_SLOPE) / 2;
    estimate_noise(d);
    *is_finite = isfinite(d->noise) && !isnan(d->slope);
    return REAMS_OK;
}

reams_status stand_at_values(descent *d) {
    bool is_finite = false;
    TRY(fill_view(d->ctx, &d->s->step, 0));
    TRY(take_step(d->ctx, d->p));
    if (d->summary->iterations == 0) TRY(copy_view(d->ctx, &d->s->sizes, &d->s->first_sizes));
    TRY(evaluate_cost(d->ctx, d->p, false));
    TRY(look_at_sums(d, &d->summary->residual_seconds));
    d->summary->cost = total_of(d, TOTAL_COST);
    if (!isfinite(d->summary->cost)) return name_fault(d->ctx, d->p, true);
    TRY(survey_point(d, &is_finite));
    return is_finite ? REAMS_OK : name_fault(d->ctx, d->p, false);
}

/* ---- A step ---- */

enum { MOST_RETREATS = 8 };

reams_status find_step(descent *d, trial *t) {
    problem_system *s = d->s;
    TRY(run_sweep(d->ctx, &s->sweeper,
                  &(sweep_task){SWEEP_DAMP, {&s->damping, &s->weights, &s->squares}, .factor = d->lambda}));
    TRY(prepare_normal_solver(d->ctx, &s->solver, &s->damping));
    TRY(solve_normal(d->ctx, &s->solver, d->care, &s->descent, &s->step));
    TRY(sum_products(d->ctx, s, TOTAL_PROMISE, &s->step, &s->descent, NULL));
    TRY(sum_products(d->ctx, s, TOTAL_DAMPED, &s->step, &s->step, &s->damping));
    TRY(look_at_sums(d, &d->summary->linear_seconds));
    t->promise = total_of(d, TOTAL_PROMISE), t->damped = total_of(d, TOTAL_DAMPED), t->cost = NAN;
    t->predicted = (t->promise + t->damped) / 2;
    return REAMS_OK;
}

reams_status try_step(descent *d, trial *t) {
    const problem_system *s = d->s;
    TRY(take_step(d->ctx, d->p));
    TRY(evaluate_cost(d->ctx, d->p, true));
    if (s->has_bounds) {
        TRY(sum_products(d->ctx, s, TOTAL_TAKEN, &s->taken, &s->descent, NULL));
        TRY(sum_image(d->ctx, s, &s->taken));
    }
    TRY(look_at_sums(d, &d->summary->residual_seconds));
    t->cost = total_of(d, TOTAL_COST);
    if (s->has_bounds) t->predicted = total_of(d, TOTAL_TAKEN) - total_of(d, TOTAL_IMAGE) / 2;
    return REAMS_OK;
}

/* A point with no derivatives is left again. So is one where a variable has suddenly lost its effect, since
 * no slope leads back from a plateau; but not for ever, as the minimum may lie on one. */
reams_status keep_step(descent *d, const trial *t, bool *is_kept) {
    const bool halves = t->cost <= d->summary->cost / 2;
    swap_trial(d->p), d->summary->cost = t->cost;
    TRY(survey_point(d, is_kept));
    if (*is_kept && total_of(d, TOTAL_FADED) > 0 && t->cost > d->noise && d->retreats < MOST_RETREATS)
        *is_kept = false, d->retreats++;
    if (*is_kept) return d->halvings = halves ? d->halvings + 1 : 0, REAMS_OK;
    swap_trial(d->p);
    return stand_at_values(d);
}
