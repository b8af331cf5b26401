/* Levenberg-Marquardt. Each step solves (J'J + lambda W) step = -J'r, where the weights W follow the diagonal
 * of J'J, so that no variable's unit matters. Only a few sums come to the host, which keeps or refuses it. */
#include "graph/elements.h"
#include "optimize/problem/evaluate.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double FIRST_LAMBDA = 1e-4, USUAL_TOLERANCE = 1e-6, LEAST_QUALITY = 1e-3;
enum { USUAL_ITERATIONS = 200 };
enum { ROUNDING_LAMBDA = 64 }; /* times eps: damping that may be needed only to outweigh rounding error */

typedef struct descent {
    const reams_context *ctx;
    reams_problem *p;
    problem_system *s;
    reams_problem_options o;
    reams_problem_summary *summary;
    double eps, began, lap;

    double lambda, least_lambda, growth;
    double slope;        /* what the variables would gain in all, if each moved alone */
    double noise;        /* the rounding error of the cost */
    double last_promise; /* of the last step that was kept */
    bool was_refused;    /* a step that promised more than noise, since the last such that was kept */
    thoroughness care;
} descent;

/* One trial step. The linear model predicts a gain of (promise + damped) / 2, unless a bound cuts it short.
 */
typedef struct trial {
    double promise, damped, predicted, cost;
} trial;

static double total_of(const descent *d, int which) { return d->s->sweeper.seen.total[which]; }

/* Waits for the sums so far, and charges the time since the last wait. */
static reams_status look(descent *d, double *seconds) {
    TRY(look_at_sweeps(d->ctx, &d->s->sweeper));
    const double before = d->lap;
    d->lap = seconds_now(), *seconds += d->lap - before;
    return REAMS_OK;
}

/* ---- The state at one point ---- */

/* Rounding x changes the residuals by about eps |J| |x|. Where x tends to zero, its start gives the scale. */
static void estimate_noise(descent *d) {
    const double cost = d->summary->cost, square = d->eps * d->eps;
    const double error = square * (total_of(d, TOTAL_ROUNDING) + square * total_of(d, TOTAL_FIRST_ROUNDING));
    d->noise =
        4 * (error + (d->eps * cost + sqrt(2 * cost) * sqrt(error)) / sqrt(fmax((double)d->s->j.rows, 1)));
}

/* A column that shrinks keeps its weight while steps need damping. Otherwise lambda would have to grow for
 * its sake, and stall the others. */
static reams_status survey(descent *d, bool *is_finite) {
    const double decay = d->lambda <= FIRST_LAMBDA ? 0.25 : 1;
    const problem_system *s = d->s;
    TRY(linearise(d->ctx, d->p, true));
    TRY(run_sweep(d->ctx, &s->sweeper,
                  &(sweep_task){SWEEP_WEIGH, {&s->weights, &s->squares, &s->descent}, TOTAL_SLOPE, decay}));
    TRY(sum_products(d->ctx, s, TOTAL_ROUNDING, &s->squares, &s->sizes, &s->sizes));
    TRY(sum_products(d->ctx, s, TOTAL_FIRST_ROUNDING, &s->squares, &s->first_sizes, &s->first_sizes));
    TRY(look(d, &d->summary->jacobian_seconds));
    d->slope = total_of(d, TOTAL_SLOPE) / 2;
    estimate_noise(d);
    *is_finite = isfinite(d->noise) && !isnan(d->slope);
    return REAMS_OK;
}

static reams_status stand_at_values(descent *d) {
    bool is_finite = false;
    TRY(fill_view(d->ctx, &d->s->step, 0));
    TRY(take_step(d->ctx, d->p));
    if (d->summary->iterations == 0) TRY(copy_view(d->ctx, &d->s->sizes, &d->s->first_sizes));
    TRY(evaluate_cost(d->ctx, d->p, false));
    TRY(look(d, &d->summary->residual_seconds));
    d->summary->cost = total_of(d, TOTAL_COST);
    if (!isfinite(d->summary->cost)) return name_fault(d->ctx, d->p, true);
    TRY(survey(d, &is_finite));
    return is_finite ? REAMS_OK : name_fault(d->ctx, d->p, false);
}

/* ---- A step ---- */

static reams_status find_step(descent *d, trial *t) {
    problem_system *s = d->s;
    TRY(run_sweep(d->ctx, &s->sweeper,
                  &(sweep_task){SWEEP_DAMP, {&s->damping, &s->weights, &s->squares}, .factor = d->lambda}));
    TRY(prepare_normal_solver(d->ctx, &s->solver, &s->damping));
    TRY(solve_normal(d->ctx, &s->solver, d->care, &s->descent, &s->step));
    TRY(sum_products(d->ctx, s, TOTAL_PROMISE, &s->step, &s->descent, NULL));
    TRY(sum_products(d->ctx, s, TOTAL_DAMPED, &s->step, &s->step, &s->damping));
    TRY(look(d, &d->summary->linear_seconds));
    t->promise = total_of(d, TOTAL_PROMISE), t->damped = total_of(d, TOTAL_DAMPED), t->cost = NAN;
    t->predicted = (t->promise + t->damped) / 2;
    return REAMS_OK;
}

static bool is_found(const trial *t) { return t->promise >= 0 && isfinite(t->predicted); }

static reams_status try_step(descent *d, trial *t) {
    const problem_system *s = d->s;
    TRY(take_step(d->ctx, d->p));
    TRY(evaluate_cost(d->ctx, d->p, true));
    if (s->has_bounds) {
        TRY(sum_products(d->ctx, s, TOTAL_TAKEN, &s->taken, &s->descent, NULL));
        TRY(sum_image(d->ctx, s, &s->taken));
    }
    TRY(look(d, &d->summary->residual_seconds));
    t->cost = total_of(d, TOTAL_COST);
    if (s->has_bounds) t->predicted = total_of(d, TOTAL_TAKEN) - total_of(d, TOTAL_IMAGE) / 2;
    return REAMS_OK;
}

/* A point with no derivatives is left again. */
static reams_status keep_step(descent *d, const trial *t, bool *is_kept) {
    swap_trial(d->p), d->summary->cost = t->cost;
    TRY(survey(d, is_kept));
    if (*is_kept) return REAMS_OK;
    swap_trial(d->p);
    return stand_at_values(d);
}

/* ---- Judging it ---- */

static bool is_quick(const descent *d, const trial *t) { return t->promise < 0.2 * d->last_promise; }

/* A gain that is not worth another step. By default, steps that still gain digits quickly are worth it. */
static double slight_gain(const descent *d, const trial *t) {
    const double tolerance = d->o.tolerance != 0 ? fmax(d->o.tolerance, 0)
                             : is_quick(d, t)    ? USUAL_TOLERANCE * USUAL_TOLERANCE
                                                 : USUAL_TOLERANCE;
    return fmax(tolerance * d->summary->cost, d->noise);
}

static void stop(descent *d, reams_stop reason, bool converged) {
    d->summary->reason = reason, d->summary->converged = converged;
}

/* Where r and J vanish together, J'J loses the directions that are left long before the cost reaches zero. */
static bool is_past_resolving(const descent *d, const trial *t) {
    return d->lambda <= ROUNDING_LAMBDA * d->eps && !is_quick(d, t) &&
           d->summary->cost <= d->eps * d->eps * total_of(d, TOTAL_FIRST_ROUNDING);
}

/* A small step shows a minimum only if neither the damping nor a rough solve made it small. If longer steps
 * fail instead, it is the slope that must be small. */
static void judge(descent *d, const trial *t, double gain, double quality) {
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
        stop(d, is_noise ? REAMS_STOP_STAGNATION : REAMS_STOP_TOLERANCE, is_whole || is_level);
}

/* Much as in Nielsen (1999). It falls by more than 3 only where the model was nearly exact: a pose graph
 * needs lambda near zero, but a bundle's points would then leap to another minimum. */
static double change_of_lambda(double quality) {
    return fmax(2 * (1 - quality), fmin(fmax(20 * fabs(1 - quality), 0.02), 1.0 / 3));
}

/* A step within the noise says nothing of the model. */
static void adapt_damping(descent *d, const trial *t, bool is_kept, double quality) {
    if (!is_found(t)) d->least_lambda = fmin(fmax(d->least_lambda, 2 * d->lambda), ROUNDING_LAMBDA * d->eps);
    if (is_found(t) && t->promise <= d->noise) {
        if (!d->was_refused) d->lambda *= 1e-3;
    } else if (is_kept) {
        d->lambda *= change_of_lambda(quality);
        d->growth = 2, d->was_refused = false, d->last_promise = t->promise;
    } else {
        d->lambda *= d->growth, d->growth *= 2, d->was_refused |= is_found(t);
    }
    d->lambda = fmax(d->lambda, d->least_lambda);
    if (d->lambda > 1 / (d->eps * d->eps) && !d->summary->reason) stop(d, REAMS_STOP_STAGNATION, false);
}

/* ---- The loop ---- */

static reams_status report(descent *d, double lambda, bool is_kept) {
    reams_problem *p = d->p;
    const int64_t k = d->summary->iterations;
    if (k == p->history_room) {
        reams_problem_step *longer = host_bytes((2 * k + 64) * (int64_t)sizeof *longer);
        if (!longer) return REAMS_ERROR_MEMORY;
        if (k) memcpy(longer, p->history, (size_t)k * sizeof *longer);
        free(p->history), p->history = longer, p->history_room = 2 * k + 64;
    }
    p->history[k] = (reams_problem_step){k,       d->summary->cost,  lambda, seconds_now() - d->began,
                                         is_kept, d->s->solver.steps};
    if (!d->summary->reason && d->slope == 0) stop(d, REAMS_STOP_TOLERANCE, true);
    if (d->o.progress && d->o.progress(d->o.user, &p->history[k]) && !d->summary->reason)
        stop(d, REAMS_STOP_CALLBACK, false);
    if (!d->summary->reason && k >= d->o.max_iterations) stop(d, REAMS_STOP_MAX_ITERATIONS, false);
    d->lap = seconds_now();
    return REAMS_OK;
}

static reams_status iterate(descent *d) {
    const double lambda = d->lambda;
    trial t;
    d->summary->iterations++;
    TRY(find_step(d, &t));
    if (is_found(&t)) TRY(try_step(d, &t));
    const double gain = d->summary->cost - t.cost, quality = gain / t.predicted;
    bool is_kept = gain > 0 && quality > LEAST_QUALITY;
    if (is_kept) TRY(keep_step(d, &t, &is_kept));
    if (is_found(&t) && is_past_resolving(d, &t))
        stop(d, REAMS_STOP_STAGNATION, true);
    else if (is_found(&t))
        judge(d, &t, gain, is_kept ? quality : 0);
    adapt_damping(d, &t, is_kept, quality);
    return report(d, lambda, is_kept);
}

static reams_status descend(descent *d) {
    reams_problem_summary *summary = d->summary;
    TRY(open_system(d->ctx, d->p, d->o.linear_solver));
    d->s = d->p->system;
    TRY(fill_view(d->ctx, &d->s->weights, 0));
    TRY(look(d, &summary->analysis_seconds));
    TRY(stand_at_values(d));
    summary->initial_cost = summary->cost;
    TRY(report(d, 0, true));
    while (!summary->reason) TRY(iterate(d));

    summary->history = d->p->history, summary->linear_solver = d->s->solver.method;
    summary->residuals = d->s->j.rows, summary->unknowns = d->s->j.cols;
    summary->eliminated = d->s->j.cols - d->s->solver.schur.order;
    summary->total_seconds = seconds_now() - d->began;
    return REAMS_OK;
}

static reams_status read_problem_options(const reams_problem_options *given, reams_problem_options *o) {
    TRY(read_options(given, o, sizeof *o));
    if (!reams_linear_solver_name(o->linear_solver))
        return refuse("there is no linear solver %d", o->linear_solver);
    if (!isfinite(o->tolerance)) return refuse("the tolerance must be finite, got %g", o->tolerance);
    if (o->max_iterations == 0) o->max_iterations = USUAL_ITERATIONS;
    return REAMS_OK;
}

reams_status reams_problem_solve(const reams_context *ctx, reams_problem *problem,
                                 const reams_problem_options *options,
                                 const reams_problem_summary **summary) {
    if (!ctx || !problem) return null_handle("solve");
    const double eps = problem->dtype == REAMS_FLOAT32 ? FLT_EPSILON : DBL_EPSILON, now = seconds_now();
    descent d = {ctx,      problem, .summary = &problem->summary, eps, now, now, FIRST_LAMBDA,
                 eps / 16, 2,       .last_promise = INFINITY};
    TRY(blame("solve", check_problem(ctx, problem, true)));
    TRY(blame("solve", read_problem_options(options, &d.o)));
    problem->summary = (reams_problem_summary){0}, problem->is_busy = true;
    const reams_status status = finish_call(ctx, "solve", descend(&d));
    problem->is_busy = false;
    TRY(status);
    if (summary) *summary = &problem->summary;
    if (summary || problem->summary.converged) return REAMS_OK;
    return fail(REAMS_ERROR_NUMERICAL,
                "solve: it did not converge, and stopped by %s after %" PRId64 " steps",
                reams_stop_name(problem->summary.reason), problem->summary.iterations);
}
