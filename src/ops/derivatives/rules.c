#include "ops/derivatives/rules.h"

#include <float.h>
#include <math.h>

value *imaginary(graph *g, value *x) { return complex_of(g, number_like(g, x, 0), x); }

/* ---- Parts of matrices ---- */

unsigned shared_axes(const value *a, const value *other) {
    unsigned axes = 0;
    for (int32_t back = 3; back <= ndim_of(other); back++)
        if (extent_back(&other->view, back) != 1 && (back > ndim_of(a) || extent_back(&a->view, back) == 1))
            axes |= axis_bit(other, -back);
    return axes;
}

value *identity_for(graph *g, const value *a) {
    return eye(g, &(reams_form){dtype_of(a), 2, {cols_of(a), cols_of(a)}});
}

value *diagonal_matrix(graph *g, value *v, reams_dtype dtype) {
    return v ? embed_diagonal(g, cast(g, v, dtype), 0, cols_of(v), cols_of(v)) : NULL;
}

value *off_diagonal(graph *g, value *a) { return except_where(g, identity_for(g, a), a); }

value *hermitian_part(graph *g, value *a) {
    value *half = scale(g, a, 0.5);
    return add(g, half, adjoint(g, half));
}

value *skew_part(graph *g, value *a) {
    value *half = scale(g, a, 0.5);
    return subtract(g, half, adjoint(g, half));
}

value *outside_span(graph *g, value *u, value *a) {
    return subtract(g, a, matmul(g, u, matmul(g, adjoint(g, u), a)));
}

/* One triangle, with a factor for the diagonal and twice that for the rest. */
static value *weigh_triangle(graph *g, value *a, reams_triangle triangle, double factor) {
    value *weights = where(g, identity_for(g, a), number_like(g, a, factor), number_like(g, a, 2 * factor));
    return (triangle == REAMS_UPPER ? triu : tril)(g, multiply(g, a, weights), 0);
}

value *mirror_triangle(graph *g, value *a, reams_triangle triangle) {
    value *part = weigh_triangle(g, a, triangle, 0.5);
    return add(g, part, adjoint(g, part));
}

value *fold_into_triangle(graph *g, value *bar, reams_triangle triangle) {
    return weigh_triangle(g, bar, triangle, 1);
}

/* ---- Where the input leaves a derivative undetermined ---- */

value *undetermined_where(graph *g, value *mask, value *a) {
    return multiply(g, a, where(g, mask, number_like(g, a, NAN), number_like(g, a, 1)));
}

value *undetermined(graph *g, value *a) { return multiply(g, a, number_like(g, a, NAN)); }

value *rounding_of(graph *g, value *sizes) {
    enum { MARGIN = 16 };
    return scale(g, sizes, MARGIN * epsilon_of(sizes));
}

/* Values that are equal in truth come out up to 10 eps apart at order 8, and 22 eps at order 32. */
value *resolution_of(graph *g, value *values) {
    value *largest = max_over(g, abs_of(g, values), axis_bit(values, -1), true);
    return scale(g, rounding_of(g, largest), sqrt((double)smaller(cols_of(values), 32) + 1) / 2);
}

value *if_resolved(graph *g, value *a, value *resolution) {
    return undetermined_where(g, less_equal(g, abs_of(g, a), resolution), a);
}

/* ---- Eigenvectors and singular vectors ---- */

value *vectors_in_reach(graph *g, value *of_entries, bool is_guess, value *of_values) {
    if (!of_entries) return NULL;
    value *own = real_of(g, sum_along(g, of_entries, -2));
    return is_guess && of_values ? add(g, own, real_of(g, of_values)) : own;
}

value *pairs_in_reach(graph *g, value *of_vectors) {
    return plus(g, per_row(g, of_vectors), per_column(g, of_vectors));
}

value *through_values(graph *g, value *u, value *bar, value *reach, value *v) {
    value *columns = is_guessed(reach) ? NULL : per_column(g, reach);
    return matmul(g, times(g, confine(g, u, columns), per_column(g, bar)),
                  adjoint(g, confine(g, v, columns)));
}

value *divide_off_diagonal(graph *g, value *a, value *divisors) {
    value *is_diagonal = identity_for(g, a);
    return over(g, except_where(g, is_diagonal, a),
                where(g, is_diagonal, number_like(g, divisors, 1), divisors));
}

value *turning(graph *g, value *vectors, value *bar) {
    return bar ? imag_of(g, sum_along(g, multiply(g, conjugate(g, vectors), bar), -2)) : NULL;
}

/* The first entry within 1% of the largest. Where rounding decides that, it shows in which entry is real. */
static value *leading_entries(graph *g, value *vectors) {
    value *sizes = abs_of(g, vectors), *largest = max_over(g, sizes, axis_bit(sizes, -2), true);
    value *noise = rounding_of(g, largest);
    value *may_lead =
        logical_and(g, greater_equal(g, add(g, real_of(g, vectors), noise), scale(g, largest, 0.99)),
                    less_equal(g, abs_of(g, imag_of(g, vectors)), noise));
    value *row = per_row(g, arange(g, REAMS_FLOAT64, rows_of(vectors)));
    value *candidates = where(g, may_lead, row, number_like(g, row, INFINITY));
    return equal(g, row, min_over(g, candidates, axis_bit(candidates, -2), true));
}

value *with_fixed_phase(graph *g, value *vectors, value *bar, value *turning_rate) {
    value *leads = leading_entries(g, vectors);
    value *lead = sum_along(g, only_where(g, leads, real_of(g, vectors)), -2);
    value *moved = imaginary(g, negative(g, divide(g, turning_rate, lead)));
    return plus(g, bar, only_where(g, leads, per_column(g, moved)));
}
