#include "optimize/fit_results.h"

#include "optimize/fit_loop.h"
#include "optimize/fit_solve.h"

#include <math.h>

/* ---- The covariance ---- */

typedef struct inverse_root {
    value *root; /* W, with W' W the inverse */
    value *is_resolved;
} inverse_root;

/* Entry j of diag(H) diag(H^-1) is 1 / sin^2 of the angle between column j of the Jacobian and all the
 * others. That times eps is about the error of the inverse, which is no use past a few percent. */
static inverse_root invert(graph *g, value *hessian, value *extra) {
    value *h = diagonal(g, hessian, 0), *root = inverse_factor(g, hessian, extra);
    value *inflation = multiply(g, h, sum_along(g, square_of(g, root), -2));
    value *is_apart = less(g, inflation, number_like(g, h, 1 / (32 * epsilon_of(h))));
    return (inverse_root){root, all_of(g, only_where(g, h, is_apart))};
}

static value *covariance_of(graph *g, const fit_end *end, value *hessian, value *freedom) {
    const inverse_root inverse = invert(g, hessian, NULL);
    value *units = but_last(g, end->scales), *is_known = inverse.is_resolved;
    if (freedom) {
        units = move_for_step(g, end->scales, sqrt_of(g, divide(g, end->quadratic.cost, freedom)));
        is_known = logical_and(g, is_known, greater(g, freedom, number_like(g, freedom, 0)));
    }
    value *root = multiply(g, inverse.root, per_column(g, units));
    return where(g, per_row(g, is_known), matmul(g, transpose(g, root), root),
                 number_like(g, root, INFINITY));
}

/* ---- The other results ---- */

static value *nan_unless(graph *g, value *holds, value *a) {
    return where(g, holds, a, number_like(g, a, NAN));
}

static value *has_reason(graph *g, value *reasons, int reason) {
    return equal(g, reasons, number_like(g, reasons, reason));
}

/* A bound holds a parameter whose own Newton step would cross it. Gives their curvatures, and zero for the
 * rest; or NULL. */
static value *holding_bounds(graph *g, const fit_problem *p, const fit_end *end) {
    value *bounds = curvature_of_bounds(g, p, end->x, end->scales, &end->quadratic);
    return bounds ? only_where(g, greater(g, bounds, diagonal(g, end->quadratic.hessian, 0)), bounds) : NULL;
}

/* On a plateau the Newton step is so long that it crosses any bound. So this looks halfway to those that
 * hold. */
static value *is_near_its_bounds(graph *g, const fit_problem *p, const fit_end *end, value *holding) {
    value *falls = greater(g, end->quadratic.gradient, number_like(g, end->x, 0));
    value *way = subtract(g, where(g, falls, p->lower, p->upper), end->x);
    value *halfway = add(g, end->x, only_where(g, holding, scale(g, way, 0.5)));
    return has_same_slopes(g, end->sizes,
                           linearise_fits(g, p, halfway, end->scales, number_like(g, way, 1)).sizes);
}

/* A zero gradient marks a minimum only where the Jacobian has full rank; else it may be a plateau or a
 * saddle. But a cost of zero is the least there is, and with too few residuals nothing more can be asked. */
static value *final_reason(graph *g, const fit_problem *p, const fit_end *end, value *holding,
                           bool has_too_few) {
    value *is_solved = has_too_few ? end->is_exact : is_zero_at(g, end->quadratic.cost);
    value *is_sure = invert(g, end->quadratic.hessian, holding).is_resolved;
    if (holding) is_sure = logical_and(g, is_sure, is_near_its_bounds(g, p, end, holding));
    value *has_failed = less_equal(g, end->reason, number_like(g, end->reason, 0));
    return where(g, logical_or(g, has_failed, logical_or(g, is_sure, is_solved)), end->reason,
                 number_like(g, end->reason, REAMS_FIT_UNDETERMINED));
}

static value *status_for(graph *g, value *reason) {
    static const int pairs[][2] = {{REAMS_FIT_LIMIT, INFO_LIMIT},
                                   {REAMS_FIT_NOT_FINITE, INFO_NOT_FINITE},
                                   {REAMS_FIT_OUTSIDE, INFO_OUTSIDE},
                                   {REAMS_FIT_STALLED, INFO_STALLED},
                                   {REAMS_FIT_UNDETERMINED, INFO_UNDETERMINED}};
    value *status = number_like(g, reason, INFO_FINE);
    for (int k = 0; k < COUNT_OF(pairs); k++)
        status = where(g, has_reason(g, reason, pairs[k][0]), number_like(g, reason, pairs[k][1]), status);
    return status;
}

static value *active_bounds(graph *g, const fit_end *end, value *holding, const reams_form *form) {
    if (!holding) return full(g, form, 0);
    return cast(g, only_where(g, holding, negative(g, sign_of(g, end->quadratic.gradient))), REAMS_INT32);
}

static void give_evaluation(graph *g, const linearisation *l, value *scales, value **out) {
    value *unit = divide(g, number_like(g, scales, 1), last_of(g, scales)), *slopes = l->evaluation.slopes;
    out[COST] = remove_axis(g, multiply(g, multiply(g, scale(g, l->quadratic.cost, 0.5), unit), unit), -1);
    out[GRADIENT] = divide(g, multiply(g, l->quadratic.gradient, unit), but_last(g, scales));
    out[RESIDUALS] = l->evaluation.residuals;
    out[JACOBIAN] =
        transpose(g, l->weights ? multiply(g, slopes, per_column(g, sqrt_of(g, l->weights))) : slopes);
}

void write_out_fit(graph *g, const node *y, value *const *in, value **out) {
    const fit_options *o = y->options;
    const int64_t m = cols_of(y->results[RESIDUALS]), n = cols_of(y->results[X]);
    fit_problem p = {differentiate_model(g, y->body, in + FIT_INPUTS),
                     o->loss,
                     in[LOSS_SCALE],
                     in[LOWER],
                     in[UPPER],
                     in[FTOL],
                     in[XTOL],
                     in[GTOL]};
    if (g->status != REAMS_OK) return;
    if (p.lower && !p.upper) p.upper = number_like(g, p.lower, INFINITY);
    if (p.upper && !p.lower) p.lower = number_like(g, p.upper, -INFINITY);
    const fit_end end =
        minimise_fits(g, &p, broadcast(g, in[START], form_of(y->results[X])), o->most_evaluations);

    value *holding = holding_bounds(g, &p, &end), *reason = final_reason(g, &p, &end, holding, m < n);
    value *is_void =
        logical_or(g, has_reason(g, reason, REAMS_FIT_NOT_FINITE), has_reason(g, reason, REAMS_FIT_OUTSIDE));
    out[X] = nan_unless(g, logical_not(g, is_void), end.x);
    const linearisation last =
        linearise_fits(g, &p, out[X], end.scales, number_like(g, end.x, epsilon_of(end.x)));
    give_evaluation(g, &last, end.scales, out);

    value *count = in[OBSERVATIONS] ? per_row(g, in[OBSERVATIONS]) : number_like(g, end.x, (double)m);
    value *covariance = covariance_of(g, &end, last.weights ? last.quadratic.hessian : end.quadratic.hessian,
                                      o->absolute_sigma ? NULL : plus_number(g, count, (double)-n));
    out[COVARIANCE] = nan_unless(g, per_row(g, greater(g, reason, number_like(g, reason, 0))), covariance);
    out[ACTIVE] = active_bounds(g, &end, holding, form_of(y->results[ACTIVE]));
    out[EVALUATIONS] = remove_axis(g, end.evaluations, -1), out[REASON] = remove_axis(g, reason, -1);
    out[STATUS] = status_for(g, out[REASON]);
}
