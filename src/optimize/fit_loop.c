/* Each turn solves for a damped step, evaluates the model there, and takes the step or raises the damping.
 * Damping is relative to the Hessian's diagonal, and every test compares like with like, so no unit matters.
 *
 * A short step or a small gain proves nothing, since heavy damping gives those too. So convergence is judged
 * by the `promise`: what the undamped step would gain. */
#include "optimize/fit_loop.h"

#include "optimize/fit_solve.h"

#include <math.h>

typedef union state {
    struct {
        value *goes_on, *reason, *evaluations;
        value *is_blank; /* the quadratic is yet to be found with these scales, so the turn takes no step */
        value *x, *scales, *sizes;
        quadratic quadratic;
        value *metric;  /* of the damping: the Hessian's diagonal, but slow to fall */
        value *damping; /* for each parameter */
        value *growth, *caution;
        value *promise, *noise; /* the second is how far rounding may move the cost */
    };
    value *all[17];
} state;

_Static_assert(sizeof(state) == offsetof(state, noise) + sizeof(value *), "`all` must hold just the fields");

static const double FIRST_DAMPING = 1e-3, FIRST_GROWTH = 2;
static const double MANY_EVALUATIONS = 20, SLIGHT_BEND = 1e-3, MOST_RELIEF = 1.0 / 3;

static value *at_least(graph *g, value *a, double least) { return maximum(g, a, number_like(g, a, least)); }
static value *is_above(graph *g, value *a, double limit) { return greater(g, a, number_like(g, a, limit)); }
static value *and_not(graph *g, value *a, value *b) { return logical_and(g, a, logical_not(g, b)); }
static value *diagonal_of(graph *g, const quadratic *q) { return diagonal(g, q->hessian, 0); }

/* ---- The step ---- */

typedef struct proposal {
    value *x, *gain; /* by the quadratic */
} proposal;

/* A model is often singular on its bound, so a step goes only most of the way there. */
static value *short_of(graph *g, value *x, value *bound) {
    return add(g, x, scale(g, subtract(g, bound, x), 0.995));
}

static proposal propose(graph *g, const fit_problem *p, const state *s) {
    const quadratic *q = &s->quadratic;
    value *extra =
        add(g, scale(g, diagonal_of(g, q), 4 * epsilon_of(s->x)), multiply(g, s->damping, s->metric));
    extra = plus(g, extra, curvature_of_bounds(g, p, s->x, s->scales, q));
    value *z = solve_damped(g, q->hessian, extra, q->gradient).z;
    value *x = subtract(g, s->x, move_for_step(g, s->scales, z));
    if (p->lower) x = minimum(g, maximum(g, x, short_of(g, s->x, p->lower)), short_of(g, s->x, p->upper));
    return (proposal){where(g, s->is_blank, s->x, x),
                      total_of(g, multiply(g, z, add(g, q->gradient, multiply(g, extra, z))))};
}

/* ---- Whether to take it ---- */

typedef struct verdict {
    value *ratio;    /* of the gain to that which was foretold */
    value *is_quiet; /* that is too small for the cost to show */
    value *is_taken, *has_stalled;
    value *is_straight; /* the model is as good as linear along the step */
    value *bends;       /* how far it changes the slopes by each parameter */
} verdict;

/* A step that all but ends a parameter's effect, and not by solving the problem, has led onto a plateau. */
static value *loses_a_parameter(graph *g, const quadratic *before, const quadratic *after) {
    return any_of(g, less(g, multiply(g, diagonal_of(g, after), before->cost),
                          scale(g, multiply(g, diagonal_of(g, before), after->cost), 1e-8)));
}

/* A quiet step is taken on trust, unless it is quiet only because longer ones have just failed. */
static verdict judge(graph *g, const state *s, value *foretold, const linearisation *l, value *is_finite) {
    const quadratic *found = &l->quadratic;
    value *gain = subtract(g, s->quadratic.cost, found->cost),
          *has_failed = is_above(g, s->growth, FIRST_GROWTH);
    verdict v = {divide(g, gain, foretold), less_equal(g, foretold, s->noise)};
    value *is_trusted =
        logical_and(g, and_not(g, v.is_quiet, has_failed), greater_equal(g, gain, negative(g, s->noise)));
    value *is_better =
        and_not(g, logical_or(g, greater(g, gain, scale(g, abs_of(g, foretold), 1e-4)), is_trusted),
                loses_a_parameter(g, &s->quadratic, found));
    v.is_taken = logical_and(g, logical_and(g, s->goes_on, is_finite), logical_or(g, s->is_blank, is_better));
    v.has_stalled = and_not(g, logical_and(g, v.is_quiet, has_failed), v.is_taken);
    v.is_straight = has_same_slopes(g, s->sizes, l->sizes);
    v.bends = change_of_slopes(g, s->sizes, l->sizes);
    return v;
}

/* A fit that is slow to end is most often in a long, curved valley. There a step that fails raises a
 * parameter's damping less if its slopes have changed less, which turns later steps away from the bend. Where
 * there is none to speak of, all parameters are damped alike again. */
static value *damping_by_bends(graph *g, const state *s, const verdict *v) {
    const unsigned last = axis_bit(v->bends, -1);
    value *most = max_over(g, v->bends, last, true);
    value *relief = plus_number(g, multiply(g, v->bends, divide(g, number_like(g, most, MOST_RELIEF), most)),
                                1 - MOST_RELIEF);
    value *is_in_valley =
        logical_and(g, is_above(g, s->evaluations, MANY_EVALUATIONS), is_above(g, most, SLIGHT_BEND));
    return where(g, is_in_valley, where(g, v->is_taken, s->damping, multiply(g, s->damping, relief)),
                 min_over(g, s->damping, last, true));
}

/* After Nielsen. The ratio of a quiet step is noise, so its damping falls if that is what holds it back. */
static void adapt_damping(graph *g, const state *s, value *foretold, const verdict *v, state *next) {
    const double eps = epsilon_of(s->x);
    value *one = number_like(g, s->x, 1), *t = plus_number(g, scale(g, v->ratio, 2), -1);
    value *is_held_back = less(g, foretold, scale(g, s->promise, 0.5));
    value *change = where(g, v->is_quiet, except_where(g, is_held_back, one),
                          subtract(g, one, multiply(g, t, square_of(g, t))));
    change = where(g, s->is_blank, one, at_least(g, change, 0.1));
    value *damping = damping_by_bends(g, s, v);
    next->damping = where(g, v->is_taken, at_least(g, multiply(g, damping, change), eps * eps),
                          at_least(g, multiply(g, damping, s->growth), eps));
    next->growth = where(g, v->is_taken, number_like(g, one, FIRST_GROWTH), scale(g, s->growth, 2));

    value *caution =
        where(g, is_above(g, v->ratio, 1.2), at_least(g, scale(g, s->caution, 0.25), 0x1p-10),
              where(g, is_above(g, v->ratio, 0.6), s->caution, minimum(g, scale(g, s->caution, 4), one)));
    next->caution = where(g, logical_or(g, s->is_blank, v->is_quiet), s->caution, caution);
}

/* A point whose sizes are out of range is evaluated again, with other scales. */
static void move_if_taken(graph *g, const state *s, value *x, const linearisation *l, value *is_taken,
                          state *next) {
    const quadratic *old = &s->quadratic, *found = &l->quadratic;
    value *one = number_like(g, x, 1),
          *change = where(g, is_taken, change_of_scales(g, s->scales, l->sizes), one);
    value *h = diagonal_of(g, found);
    value *metric = minimum(g, maximum(g, scale(g, s->metric, 0.5), h), scale(g, h, 1 / epsilon_of(x)));
    next->is_blank = any_of(g, not_equal(g, change, one));
    next->scales = multiply(g, s->scales, change);
    next->metric = where(g, and_not(g, is_taken, next->is_blank), metric,
                         multiply(g, multiply(g, s->metric, but_last(g, change)), but_last(g, change)));
    next->x = where(g, is_taken, x, s->x), next->sizes = where(g, is_taken, l->sizes, s->sizes);
    next->quadratic = (quadratic){where(g, is_taken, found->cost, old->cost),
                                  where(g, is_taken, found->gradient, old->gradient),
                                  where(g, per_row(g, is_taken), found->hessian, old->hessian),
                                  where(g, is_taken, found->pull, old->pull)};
}

/* ---- Whether it has ended ---- */

/* The square of how far rounding the parameters moves the residuals. */
static value *blur_of(graph *g, value *x, value *scales, const quadratic *q) {
    value *ulps = step_for_move(g, scales, scale(g, x, epsilon_of(x)));
    value *h = diagonal_of(g, q);
    return total_of(g, only_where(g, h, multiply(g, multiply(g, h, ulps), ulps)));
}

static value *reason_if(graph *g, value *holds, int reason, value *otherwise) {
    return where(g, holds, number_like(g, otherwise, reason), otherwise);
}

/* Gives REAMS_FIT_LIMIT, which is zero, for a fit that has not. Finds the promise and the noise on the way.
 */
static value *find_ending(graph *g, const fit_problem *p, const state *s, const verdict *v, state *next) {
    const double eps = epsilon_of(s->x);
    const quadratic *q = &next->quadratic;
    value *bounds = curvature_of_bounds(g, p, next->x, next->scales, q);
    const normal_solution newton =
        solve_damped(g, q->hessian, plus(g, scale(g, diagonal_of(g, q), 16 * eps), bounds), q->gradient);
    value *promise = next->promise = newton.gain;

    value *blur = blur_of(g, next->x, next->scales, q);
    value *shake = scale(g, add(g, multiply(g, sqrt_of(g, blur), sqrt_of(g, q->pull)), blur), 2);
    value *least = add(g, scale(g, q->pull, 4 * eps), shake);
    next->noise = add(g, scale(g, q->cost, 4 * eps), shake);

    /* A model may round more than its parameters do, which shows as a stall where it is straight. */
    value *hidden = add(g, scale(g, q->pull, sqrt(eps)), scale(g, blur, 1 / sqrt(eps)));
    value *leeway = add(g, least, only_where(g, v->is_straight, hidden));
    value *has_settled = logical_and(g, less_equal(g, promise, least),
                                     and_not(g, greater_equal(g, promise, s->promise), s->is_blank));
    has_settled = logical_or(g, has_settled, logical_and(g, v->has_stalled, less_equal(g, promise, leeway)));
    value *reason =
        reason_if(g, v->has_stalled, REAMS_FIT_STALLED, number_like(g, s->reason, REAMS_FIT_LIMIT));
    reason = reason_if(g, logical_and(g, has_settled, isfinite_of(g, leeway)), REAMS_FIT_XTOL, reason);
    if (p->xtol) {
        value *move = move_for_step(g, next->scales, newton.z);
        value *is_short = less_equal(g, abs_of(g, move), multiply(g, p->xtol, abs_of(g, next->x)));
        reason = reason_if(g, all_of(g, is_short), REAMS_FIT_XTOL, reason);
    }
    if (p->gtol) {
        value *most = multiply(g, sqrt_of(g, plus(g, diagonal_of(g, q), bounds)),
                               multiply(g, p->gtol, sqrt_of(g, q->pull)));
        reason = reason_if(g, all_of(g, less_equal(g, abs_of(g, q->gradient), most)), REAMS_FIT_GTOL, reason);
    }
    reason = reason_if(g, less_equal(g, promise, multiply(g, p->ftol, q->pull)), REAMS_FIT_FTOL, reason);
    reason = reason_if(g, logical_not(g, isfinite_of(g, q->cost)), REAMS_FIT_NOT_FINITE, reason);
    return except_where(g, next->is_blank, reason);
}

/* ---- The loop ---- */

static state take_turn(graph *g, const fit_problem *p, const state *s) {
    state next;
    const proposal trial = propose(g, p, s);
    const linearisation l = linearise_fits(g, p, trial.x, s->scales, s->caution);
    value *is_finite = all_of(g, isfinite_of(g, l.sizes));
    const verdict v = judge(g, s, trial.gain, &l, is_finite);
    adapt_damping(g, s, trial.gain, &v, &next);
    move_if_taken(g, s, trial.x, &l, v.is_taken, &next);
    value *reason = find_ending(g, p, s, &v, &next);
    reason = reason_if(g, and_not(g, s->is_blank, is_finite), REAMS_FIT_NOT_FINITE, reason);
    next.reason = where(g, s->goes_on, reason, s->reason);
    next.goes_on = is_zero_at(g, next.reason);
    next.evaluations = add(g, s->evaluations, s->goes_on);
    return next;
}

static value *each_fit(graph *g, const value *x, reams_dtype dtype, int64_t count, double number) {
    reams_form form = *form_of(x);
    form.dtype = dtype, form.shape[form.ndim - 1] = count;
    return full(g, &form, number);
}

static state first_state(graph *g, const fit_problem *p, value *x) {
    const reams_dtype dtype = dtype_of(x);
    const int64_t n = cols_of(x);
    value *zero = each_fit(g, x, dtype, 1, 0), *zeros = each_fit(g, x, dtype, n, 0);
    state s = {.evaluations = each_fit(g, x, REAMS_INT32, 1, 0),
               .is_blank = each_fit(g, x, REAMS_INT32, 1, 1),
               .x = x,
               .scales = each_fit(g, x, dtype, n + 1, 1),
               .sizes = each_fit(g, x, dtype, n + 1, 0),
               .quadratic = {zero, zeros, embed_diagonal(g, zeros, 0, n, n), zero},
               .metric = zeros,
               .damping = each_fit(g, x, dtype, n, FIRST_DAMPING),
               .growth = each_fit(g, x, dtype, 1, FIRST_GROWTH),
               .caution = each_fit(g, x, dtype, 1, 1),
               .promise = zero,
               .noise = zero};
    s.reason = s.evaluations;
    if (p->lower) {
        value *is_inside = logical_and(g, less_equal(g, p->lower, x), less_equal(g, x, p->upper));
        is_inside = all_of(g, logical_and(g, is_inside, less(g, p->lower, p->upper)));
        s.reason = reason_if(g, logical_not(g, is_inside), REAMS_FIT_OUTSIDE, s.reason);
    }
    s.reason = reason_if(g, logical_not(g, all_of(g, isfinite_of(g, x))), REAMS_FIT_NOT_FINITE, s.reason);
    s.goes_on = is_zero_at(g, s.reason);
    return s;
}

fit_end minimise_fits(graph *g, const fit_problem *p, value *start, int64_t most_evaluations) {
    const state first = first_state(g, p, start);
    const int count = COUNT_OF(first.all);
    state given, last = first;
    for (int k = 0; k < count; k++) given.all[k] = add_placeholder(g, form_of(first.all[k]));
    const state next = take_turn(g, p, &given);
    const node *loop = add_scan(g, (scan){.length = most_evaluations, .carries = count, .stops = true},
                                &(function){count, count, given.all, next.all}, first.all, DROP_REPORTS);
    for (int k = 0; k < loop->result_count && k < count; k++) last.all[k] = loop->results[k];
    value *blur = blur_of(g, last.x, last.scales, &last.quadratic);
    return (fit_end){last.x,
                     last.scales,
                     last.sizes,
                     last.quadratic,
                     less_equal(g, last.quadratic.cost, scale(g, blur, 16)),
                     last.evaluations,
                     last.reason};
}
