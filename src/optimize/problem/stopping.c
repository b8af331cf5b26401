#include "optimize/problem/stopping.h"

#include <float.h>

static const double USUAL_TOLERANCE = 1e-6, STALE_PART = 1e-3;
enum { MANY_HALVINGS = 20 };

static bool is_quick(const descent *d, const trial *t) { return t->promise < 0.2 * d->last_promise; }

/* A gain that is not worth another step. By default, steps that still gain digits quickly are worth it; and
 * so are those that grow, as on the way down from a saddle. */
static double slight_gain(const descent *d, const trial *t) {
    const bool goes_on = is_quick(d, t) || t->promise > d->last_promise;
    const double tolerance = d->o.tolerance != 0 ? fmax(d->o.tolerance, 0)
                             : goes_on           ? USUAL_TOLERANCE * USUAL_TOLERANCE
                                                 : USUAL_TOLERANCE;
    return fmax(tolerance * d->summary->cost, d->noise);
}

/* Where r and J vanish together, J'J loses the directions that are left long before the cost reaches zero. */
static bool is_past_resolving(const descent *d, const trial *t) {
    const double lost = ROUNDING_LAMBDA * d->eps, cost = d->summary->cost;
    return d->lambda <= lost && !is_quick(d, t) && cost <= lost * total_of(d, TOTAL_ROUNDING) &&
           cost <= d->eps * d->eps * total_of(d, TOTAL_FIRST_ROUNDING);
}

/* Where x tends to zero, so does its rounding error, and only the start gives a scale. But a start may be far
 * too large, so the cost must also be near underflow, or have been falling for long. */
static bool has_vanished(const descent *d) {
    const double least = d->p->dtype == REAMS_FLOAT32 ? FLT_MIN : DBL_MIN, cost = d->summary->cost;
    return (cost < least / d->eps || d->halvings >= MANY_HALVINGS) &&
           cost <= pow(d->eps, 4) * total_of(d, TOTAL_FIRST_ROUNDING);
}

bool is_at_zero(const descent *d, const trial *t) { return is_past_resolving(d, t) || has_vanished(d); }

/* A small step shows a minimum only if neither the damping nor a rough solve made it small. If longer steps
 * fail instead, it is the slope that must be small. That is infinite where a column's square underflows. */
void judge_step(descent *d, const trial *t, double gain, double quality) {
    const double slight = slight_gain(d, t),
                 usual = d->o.tolerance == 0 ? USUAL_TOLERANCE * d->summary->cost : 0;
    const bool is_noise = t->promise <= d->noise;
    const bool is_small = is_noise || ((t->promise + t->damped) / 2 <= slight && !(gain > slight));
    const bool is_whole = t->damped <= t->promise / 2 || d->lambda <= d->least_lambda;
    const bool is_level = d->slope <= 10 * fmax(slight, usual);
    const bool model_fails = is_noise ? d->was_refused : !(quality > 0.75);
    if (d->s->solver.method == REAMS_LINEAR_CG && d->care == ROUGHLY && (is_small || t->promise <= usual))
        d->care = CLOSELY;
    else if (is_small && (is_whole || (model_fails && (is_noise || is_level))))
        stop_descent(d, is_noise ? REAMS_STOP_STAGNATION : REAMS_STOP_TOLERANCE,
                     isfinite(d->slope) && (is_whole || is_level));
}

/* A weight that outlives its column may hide a slope, so the descent starts anew with fresh ones. If that
 * gains nothing, the column has vanished at a minimum; or, if it is below the rounding error of what it was,
 * on a plateau. */
static reams_status doubt_weights(descent *d) {
    reams_problem_summary *summary = d->summary;
    const double seen = d->slope,
                 slight = fmax(fmax(d->o.tolerance, USUAL_TOLERANCE) * summary->cost, d->noise);
    if (summary->cost >= d->doubted_cost - slight) return summary->converged = d->verdict, REAMS_OK;
    TRY(count_faded(d, STALE_PART, &d->s->weights));
    TRY(update_weights(d, 0));
    TRY(look_at_sums(d, &summary->jacobian_seconds));
    d->slope = total_of(d, TOTAL_SLOPE) / 2;
    if (total_of(d, TOTAL_FADED) == 0) return REAMS_OK;
    d->doubted_cost = summary->cost;
    d->verdict = summary->converged && d->slope <= fmax(seen / (d->eps * d->eps), 10 * slight);
    d->lambda = FIRST_LAMBDA, d->growth = 2, d->was_refused = false;
    stop_descent(d, 0, false);
    return REAMS_OK;
}

/* Nothing was gained, and the variables have next to no effect. Either they are near zero at a minimum, or
 * this is a plateau, as for a peak far from the data. Only there do the columns differ at the other end of
 * the last step. */
static reams_status doubt_start(descent *d) {
    reams_problem_summary *summary = d->summary;
    const double slight = USUAL_TOLERANCE * summary->cost;
    bool is_finite = false;
    if (summary->initial_cost - summary->cost >= slight || total_of(d, TOTAL_ROUNDING) >= slight)
        return REAMS_OK;
    TRY(evaluate_cost(d->ctx, d->p, true));
    TRY(survey_point(d, &is_finite));
    const bool fades = total_of(d, TOTAL_FADED) > 0;
    TRY(stand_at_values(d));
    if (!is_finite || fades || total_of(d, TOTAL_FADED) > 0) stop_descent(d, REAMS_STOP_STAGNATION, false);
    return REAMS_OK;
}

reams_status doubt_stop(descent *d) {
    if (d->summary->converged) TRY(doubt_start(d));
    return doubt_weights(d);
}

/* It shows nothing where no free variable has any effect. */
reams_status stop_on_level(descent *d) {
    const problem_system *s = d->s;
    TRY(sum_products(d->ctx, s, TOTAL_SQUARES, &s->squares, NULL, NULL));
    TRY(sum_products(d->ctx, s, TOTAL_HELD, &s->held_columns, NULL, NULL));
    TRY(look_at_sums(d, &d->summary->jacobian_seconds));
    const bool is_held = total_of(d, TOTAL_HELD) >= (s->has_bounds ? 1 : (double)s->j.cols);
    const bool is_least = d->summary->cost == 0 || total_of(d, TOTAL_SQUARES) > 0 || is_held;
    stop_descent(d, is_least ? REAMS_STOP_TOLERANCE : REAMS_STOP_STAGNATION, is_least);
    return REAMS_OK;
}
