/* The loop of Levenberg-Marquardt, on the host: it keeps or refuses each step, and adapts the damping. */
#include "graph/elements.h"
#include "optimize/problem/stopping.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const double LEAST_QUALITY = 1e-3;
enum { USUAL_ITERATIONS = 200 };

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
    if (d->lambda > 1 / (d->eps * d->eps) && !d->summary->reason)
        stop_descent(d, REAMS_STOP_STAGNATION, false);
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
    if (d->slope == 0 && (!d->summary->reason || d->summary->converged)) TRY(stop_on_level(d));
    if (d->o.progress && d->o.progress(d->o.user, &p->history[k]) && !d->summary->reason)
        stop_descent(d, REAMS_STOP_CALLBACK, false);
    if (!d->summary->reason && k >= d->o.max_iterations) stop_descent(d, REAMS_STOP_MAX_ITERATIONS, false);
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
    if (is_found(&t) && is_at_zero(d, &t)) {
        stop_descent(d, REAMS_STOP_STAGNATION, true);
        return report(d, lambda, is_kept);
    }
    if (is_found(&t)) judge_step(d, &t, gain, is_kept ? quality : 0);
    adapt_damping(d, &t, is_kept, quality);
    if (d->summary->reason) TRY(doubt_stop(d));
    return report(d, lambda, is_kept);
}

static reams_status descend(descent *d) {
    reams_problem_summary *summary = d->summary;
    TRY(open_system(d->ctx, d->p, d->o.linear_solver));
    d->s = d->p->system;
    TRY(fill_view(d->ctx, &d->s->weights, 0));
    TRY(look_at_sums(d, &summary->analysis_seconds));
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
    descent d = {ctx, problem, .summary = &problem->summary, eps, now, now};
    d.lambda = FIRST_LAMBDA, d.least_lambda = eps / 16, d.growth = 2,
    d.last_promise = d.doubted_cost = INFINITY;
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
