#include "optimize/fit_solve.h"

#include "ops/derivatives/rules.h"

#include <math.h>

extern operation cholesky_operation;

/* The library's solves guard against every scale and failure, which for a small matrix is most of their work.
 * These matrices are scaled already. */
enum { MOST_WRITTEN_OUT = 8 };

static value *with_pivots(graph *g, value *hessian, value *extra) {
    const int64_t n = cols_of(hessian);
    value *pivots = plus(g, diagonal(g, hessian, 0), extra);
    return where(g, eye(g, &(reams_form){REAMS_INT32, 2, {n, n}}),
                 per_row(g, where(g, pivots, pivots, number_like(g, pivots, 1))), tril(g, hessian, -1));
}

static value *factor_of(graph *g, value *a) { return APPLY(g, cholesky, &(int){REAMS_LOWER}, a)->out[0]; }
static value *dot(graph *g, value *a, value *b) {
    return sum_over(g, multiply(g, a, b), axis_bit(a, -1), true);
}
static value *rest_of(graph *g, value *a, int32_t axis) {
    return slice(g, a, axis, 1, (axis == -1 ? cols_of(a) : rows_of(a)) - 1);
}

/* With the pivot p, the rest of its column c and l = c / p, the other unknowns solve (A' - l c') z' = b' - l
 * b_0. Then z_0 = b_0 / p - l' z'. */
static normal_solution eliminate(graph *g, value *a, value *b) {
    value *column = select_index(g, a, -1, 0), *pivot = slice(g, column, -1, 0, 1),
          *first = slice(g, b, -1, 0, 1);
    value *over = where(g, greater(g, pivot, number_like(g, a, 0)), divide(g, number_like(g, a, 1), pivot),
                        number_like(g, a, NAN));
    value *alone = multiply(g, first, over), *gain = multiply(g, first, alone);
    if (cols_of(b) == 1) return (normal_solution){alone, gain};
    value *c = rest_of(g, column, -1), *l = multiply(g, c, over);
    const normal_solution rest = eliminate(
        g, subtract(g, rest_of(g, rest_of(g, a, -1), -2), multiply(g, per_row(g, l), per_column(g, c))),
        subtract(g, rest_of(g, b, -1), multiply(g, l, first)));
    value *parts[] = {subtract(g, alone, dot(g, l, rest.z)), rest.z};
    return (normal_solution){concatenate(g, -1, 2, parts), add(g, gain, rest.gain)};
}

normal_solution solve_damped(graph *g, value *hessian, value *extra, value *b) {
    value *a = with_pivots(g, hessian, extra);
    if (cols_of(b) <= MOST_WRITTEN_OUT) return eliminate(g, a, b);
    value *factor = factor_of(g, a),
          *half = substitute(g, factor, per_row(g, b), REAMS_LOWER, REAMS_PLAIN, false);
    value *z = substitute(g, factor, half, REAMS_LOWER, REAMS_TRANSPOSED, false);
    half = remove_axis(g, half, -1);
    return (normal_solution){remove_axis(g, z, -1), dot(g, half, half)};
}

value *inverse_factor(graph *g, value *hessian, value *extra) {
    value *factor = factor_of(g, with_pivots(g, hessian, extra));
    return tril(g, substitute(g, factor, identity_for(g, hessian), REAMS_LOWER, REAMS_PLAIN, false), 0);
}
