/* What the rules for derivatives are written in, beside formulas.h. */
#pragma once
#include "ops/derivatives/differentiate.h"
#include "ops/formulas.h"

#include <float.h>

/* ---- Numbers and vectors beside matrices ---- */

static inline double epsilon_of(const value *a) {
    return real_dtype(dtype_of(a)) == REAMS_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
}

/* v[i] at (i, j); v[j] at (i, j); and one number all over each matrix. NULL stays NULL. */
static inline value *per_row(graph *g, value *v) { return v ? insert_axis(g, v, -1) : NULL; }
static inline value *per_column(graph *g, value *v) { return v ? insert_axis(g, v, -2) : NULL; }
static inline value *per_matrix(graph *g, value *x) { return per_row(g, per_row(g, x)); }

/* b may be real, or a mask. */
static inline value *times(graph *g, value *a, value *b) { return multiply(g, a, cast(g, b, dtype_of(a))); }
static inline value *over(graph *g, value *a, value *b) { return divide(g, a, cast(g, b, dtype_of(a))); }

static inline value *plus_number(graph *g, value *a, double number) {
    return add(g, a, number_like(g, a, number));
}
static inline value *to_the(graph *g, value *a, double p) { return power(g, a, number_like(g, a, p)); }
static inline value *is_zero_at(graph *g, value *a) { return equal(g, a, number_like(g, a, 0)); }
static inline value *only_where(graph *g, value *mask, value *a) {
    return where(g, mask, a, number_like(g, a, 0));
}
static inline value *except_where(graph *g, value *mask, value *a) {
    return where(g, mask, number_like(g, a, 0), a);
}

/* NULL is zero. */
static inline value *plus(graph *g, value *a, value *b) { return a && b ? add(g, a, b) : a ? a : b; }

static inline value *or_zeros(graph *g, value *a, const value *model) {
    return a ? a : full(g, form_of(model), 0);
}

/* The bit of an axis that counts from the end. */
static inline unsigned axis_bit(const value *a, int32_t axis) {
    return ndim_of(a) + axis < 0 ? 0 : 1U << (ndim_of(a) + axis);
}

static inline value *sum_along(graph *g, value *a, int32_t axis) {
    return a ? sum_over(g, a, axis_bit(a, axis), false) : NULL;
}

/* i x, for real x. */
value *imaginary(graph *g, value *x);

/* ---- Parts of matrices ---- */

static inline value *matmul3(graph *g, value *a, value *b, value *c) { return matmul(g, matmul(g, a, b), c); }

/* V^H A V, and back. */
static inline value *into_basis(graph *g, value *v, value *a) { return matmul3(g, adjoint(g, v), a, v); }
static inline value *out_of_basis(graph *g, value *v, value *a) { return matmul3(g, v, a, adjoint(g, v)); }

/* One identity matrix, of the type and the width of `a`. */
value *identity_for(graph *g, const value *a);
value *diagonal_matrix(graph *g, value *v, reams_dtype dtype);
value *off_diagonal(graph *g, value *a);
value *hermitian_part(graph *g, value *a);
value *skew_part(graph *g, value *a);

/* (I - U U^H) A */
value *outside_span(graph *g, value *u, value *a);

/* The Hermitian matrix that has this triangle of `a`; and from a Hermitian gradient of that, the gradient of
 * `a`. */
value *mirror_triangle(graph *g, value *a, reams_triangle triangle);
value *fold_into_triangle(graph *g, value *bar, reams_triangle triangle);

/* ---- Operations that only rules use ---- */

/* sign(a), which at the corner of abs is zero and has no derivative. */
value *slope_of_abs(graph *g, value *a);

/* vector_norm(), for p other than 0, 1 and the infinities. */
value *smooth_norm(graph *g, value *a, double p, int count);

/* The Hermitian gradient of A = U^H U, from the cotangent of L = U^H. */
value *through_cholesky(graph *g, value *u, value *bar_l);

/* cof(A), with cof(A)^T A = det(A) I, at any rank. */
value *cofactors(graph *g, value *a);

/* ---- Products ---- */

/* The axes of `other` along which one matrix of `a` serves several of its own, as the two broadcast. */
unsigned shared_axes(const value *a, const value *other);
static inline bool is_shared(const value *a, const value *other) { return shared_axes(a, other) != 0; }

/* A solve's right-hand sides are its last input. If they are vectors, so is whatever has the form of x. */
static inline bool has_vectors(const node *y) { return y->input_rank[y->input_count - 1] == 1; }
static inline value *as_columns(graph *g, const node *y, value *x) {
    return has_vectors(y) ? per_row(g, x) : x;
}
static inline value *as_given(graph *g, const node *y, value *x) {
    return has_vectors(y) ? remove_axis(g, x, -1) : x;
}

/* Its solutions as columns, for the gradient of its matrix. One that the loss leaves out may have failed
 * alone. */
value *solutions_in_reach(graph *g, const node *y, value *const *bar);

/* The gradient of a (k = 0) or of b (k = 1), from the cotangent of a b. */
value *gradient_of_factor(graph *g, value *a, value *b, value *bar, int k);

/* The rule of einsum(text, inputs). */
void contraction_backward(graph *g, const char *text, int count, value *const *inputs, value *bar,
                          value **out);

/* ---- Where the input leaves a derivative undetermined ---- */

/* `a`, but NaN with all its derivatives where the mask is set. */
value *undetermined_where(graph *g, value *mask, value *a);
value *undetermined(graph *g, value *a);

/* How far rounding may have moved results of these sizes. */
value *rounding_of(graph *g, value *sizes);

/* The same for the largest along the last axis, which is kept. */
value *resolution_of(graph *g, value *values);

/* `a`, but undetermined where it cannot be told from zero. */
value *if_resolved(graph *g, value *a, value *resolution);

/* ---- Eigenvectors and singular vectors ---- */

/* Which vectors are in reach, from the reach of their entries (as columns) and of their values.
 *
 * A zero column in a given cotangent does not prove that the loss leaves that vector out: V log(W) V^H has
 * one for each w = 1. So there the vector counts if its value does. */
value *vectors_in_reach(graph *g, value *of_entries, bool is_guess, value *of_values);

/* Either of the two in reach, at (i, j). */
value *pairs_in_reach(graph *g, value *of_vectors);

/* U diag(bar) V^H. Its own derivatives leave out the vectors whose values are out of reach, which may be a
 * cluster's. */
value *through_values(graph *g, value *u, value *bar, value *reach, value *v);

/* a_ij / divisors_ij off the diagonal, and zero on it. */
value *divide_off_diagonal(graph *g, value *a, value *divisors);

/* How fast the loss grows with the phase of each column. */
value *turning(graph *g, value *vectors, value *bar);

/* Each vector is turned to keep its leading entry real, which moves the gradient of its phase to that entry.
 */
value *with_fixed_phase(graph *g, value *vectors, value *bar, value *turning_rate);
