/* Divided differences of powers, logarithms and exponentials, in forms that do not cancel. */
#include "ops/derivatives/rules.h"
#include "ops/matrix_function.h"

/* a / b, or `limit` where b is zero. */
static value *quotient_or(graph *g, value *a, value *b, double limit) {
    return where(g, b, divide(g, a, b), number_like(g, a, limit));
}

/* ---- Of two points ---- */

/* x^(p - 1) (r^p - 1) / (r - 1), where x has the larger power and r x is the other point. Across zero nothing
 * cancels. */
static value *slope_of_power(graph *g, const function_options *o, value *low, value *high) {
    const double p = exponent_of(o);
    value *is_high = (p < 0 ? less_equal : greater_equal)(g, abs_of(g, high), abs_of(g, low));
    value *x = where(g, is_high, high, low), *r = quotient_or(g, where(g, is_high, low, high), x, 1),
          *t = log_of(g, r);
    value *factor = quotient_or(g, expm1_of(g, scale(g, t, p)), expm1_of(g, t), p);
    if (takes_negative_values(o))
        factor = where(g, less(g, r, number_like(g, r, 0)),
                       divide(g, plus_number(g, to_the(g, r, p), -1), plus_number(g, r, -1)), factor);
    return multiply(g, to_the(g, x, p - 1), factor);
}

static value *slope(graph *g, const function_options *o, value *low, value *high) {
    if (o->f == REAMS_EXP) {
        value *t = subtract(g, low, high);
        return multiply(g, exp_of(g, high), quotient_or(g, expm1_of(g, t), t, 1));
    }
    if (o->f != REAMS_LOG) return slope_of_power(g, o, low, high);
    value *t = log_of(g, divide(g, low, high));
    return divide(g, quotient_or(g, t, expm1_of(g, t), 1), high);
}

/* From below the floor, only a share of the way counts. */
static value *floored_slope(graph *g, const floored_function *f, value *low, value *high) {
    if (!f->floor) return slope(g, f->options, low, high);
    value *rise = number_like(g, low, -1), *above = number_like(g, low, 0);
    if (!f->is_step) {
        above = slope(g, f->options, maximum(g, low, f->floor), high);
        rise = multiply(g, above, subtract(g, high, f->floor));
    }
    value *across = divide(g, rise, subtract(g, high, low));
    return except_where(g, less(g, high, f->floor), where(g, less(g, low, f->floor), across, above));
}

/* ---- Of more, in ascending order ---- */

/* Points within 1 / CLOSENESS of each other, on the function's own scale, take this many terms of Taylor's
 * series. The recurrence for the others loses a factor of CLOSENESS for each order. */
enum { CLOSENESS = 16, TERMS = 12 };

/* The coefficient of t^k in exp(t), log(1 + t) or (1 + t)^p. */
static double taylor_coefficient(const function_options *o, int k) {
    if (o->f == REAMS_LOG) return (k % 2 ? 1.0 : -1.0) / k;
    double c = 1;
    for (int j = 0; j < k; j++)
        c *= (o->f == REAMS_EXP ? 1 : o->f == REAMS_SQRT ? 0.5 - j : o->p - j) / (j + 1);
    return c;
}

/* The divided difference of t^(order + m) is the sum of all products of m of the points. */
static value *sum_series(graph *g, const function_options *o, int order, value *const *t) {
    value *products[TERMS] = {full(g, &(reams_form){REAMS_FLOAT64}, 1)}, *sum = NULL;
    for (int j = 0; j <= order; j++)
        for (int m = 1; m < TERMS; m++)
            products[m] = plus(g, products[m], multiply(g, t[j], products[m - 1]));
    for (int m = TERMS - 1; m >= 0; m--)
        sum = plus(g, sum, scale(g, products[m], taylor_coefficient(o, order + m)));
    return sum;
}

/* `recurrence`, but the series about their middle where the points are close. */
static value *series_where_close(graph *g, const function_options *o, int order, value *const *x,
                                 value *recurrence) {
    if (taylor_coefficient(o, order) == 0) return number_like(g, recurrence, 0);
    value *spread = subtract(g, x[order], x[0]), *middle = add(g, x[0], scale(g, spread, 0.5)),
          *t[MOST_ORDER + 1] = {0};
    const bool is_exp = o->f == REAMS_EXP;
    const double p = exponent_of(o);
    for (int j = 0; j <= order; j++)
        t[j] = is_exp ? subtract(g, x[j], middle) : quotient_or(g, subtract(g, x[j], middle), middle, 0);
    value *series =
        multiply(g, is_exp ? exp_of(g, middle) : to_the(g, middle, p - order), sum_series(g, o, order, t));
    value *unit = is_exp ? number_like(g, middle, 1) : abs_of(g, middle);
    return where(g, less_equal(g, scale(g, spread, CLOSENESS * fmax(fabs(p), 1)), unit), series, recurrence);
}

static value *next_difference(graph *g, const floored_function *f, int order, value *const *x,
                              value *without_last, value *without_first) {
    value *recurrence = divide(g, subtract(g, without_first, without_last), subtract(g, x[order], x[0]));
    value *above =
        f->is_step ? number_like(g, recurrence, 0) : series_where_close(g, f->options, order, x, recurrence);
    return f->floor ? except_where(g, less(g, x[order], f->floor),
                                   where(g, less(g, x[0], f->floor), recurrence, above))
                    : above;
}

value *divided_difference(graph *g, const floored_function *f, int order, value *const *x) {
    value *sorted[MOST_ORDER + 1] = {0}, *table[MOST_ORDER] = {0};
    for (int j = 0; j <= order; j++) {
        sorted[j] = x[j];
        for (int i = j; i > 0; i--) {
            value *low = minimum(g, sorted[i - 1], sorted[i]);
            sorted[i] = maximum(g, sorted[i - 1], sorted[i]), sorted[i - 1] = low;
        }
    }
    for (int j = 0; j < order; j++) table[j] = floored_slope(g, f, sorted[j], sorted[j + 1]);
    for (int k = 2; k <= order; k++)
        for (int j = 0; j + k <= order; j++)
            table[j] = next_difference(g, f, k, sorted + j, table[j], table[j + 1]);
    return table[0];
}
