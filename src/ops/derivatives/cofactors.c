/* The cofactors of A, which are the derivatives of det A, and their own derivatives along any number of
 * directions. They are polynomials, so nothing here divides by the determinant, or needs it to be within
 * range. */
#include "ops/derivatives/rules.h"

#include <float.h>
#include <math.h>
#include <string.h>

extern operation cofactors_operation;

/* The matrix, and then the directions. */
static value *cofactors_along(graph *g, int count, value *const *inputs) {
    return add_node(g, &cofactors_operation, NULL, count, inputs)->out[0];
}

value *cofactors(graph *g, value *a) { return cofactors_along(g, 1, &a); }

static value *minus_one_to_the(graph *g, value *count) {
    value *exponent = cast(g, count, REAMS_FLOAT64);
    return power(g, number_like(g, exponent, -1), exponent);
}

/* ---- Small matrices: each by its own minor ---- */

/* From a matrix of order 2n - 1 to its n x n windows of order n - 1, but for those that touch the first row
 * or column. */
static reams_status view_windows(const void *options, view *v) {
    (void)options;
    const int32_t rows = v->form.ndim - 2;
    const int64_t n = (v->form.shape[rows] + 1) / 2;
    for (int32_t axis = rows; axis < rows + 2; axis++) {
        v->form.shape[axis] = n, v->form.shape[axis + 2] = n - 1;
        v->strides[axis + 2] = v->strides[axis], v->offset += v->strides[axis];
    }
    v->form.ndim += 2;
    return REAMS_OK;
}

OPERATION(windows) = {.signature = "a(*) -> windows(*)", .view = view_windows};

/* The minor of (i, j) starts at (i + 1, j + 1) and wraps round, which gives it the sign (-1)^((n - 1) (i +
 * j)). */
static value *cofactors_by_minors(graph *g, value *a) {
    const int64_t n = cols_of(a);
    for (int32_t axis = -2; axis < 0; axis++)
        a = concatenate(g, axis, 2, (value *[]){a, slice(g, a, axis, 0, n - 1)});
    value *minors = det(g, APPLY(g, windows, NULL, a)->out[0]);
    if (n % 2) return minors;
    value *index = arange(g, REAMS_INT32, n);
    return times(g, minors, minus_one_to_the(g, add(g, per_row(g, index), index)));
}

/* ---- Larger ones: from P A = L U ---- */

static value *is_below_range(graph *g, value *x) {
    value *size = abs_of(g, x);
    return less(g, size, number_like(g, size, dtype_of(size) == REAMS_FLOAT32 ? FLT_MIN : DBL_MIN));
}

/* det(T) x. Where det(T) leaves the range and the product does not, x's size joins T as one more pivot. */
static value *times_determinant(graph *g, value *x, value *t) {
    const int64_t n = cols_of(t);
    value *sizes = abs_of(g, x), *size = max_over(g, sizes, axis_bit(x, -2) | axis_bit(x, -1), true);
    value *bordered = add(g, pad(g, pad(g, t, -1, 0, 1, n + 1), -2, 0, 1, n + 1),
                          pad(g, pad(g, cast(g, size, dtype_of(t)), -1, n, 1, n + 1), -2, n, 1, n + 1));
    value *plain = per_matrix(g, det(g, t));
    value *is_in_range = except_where(g, is_below_range(g, plain), isfinite_of(g, plain));
    return where(g, is_in_range, multiply(g, plain, x),
                 multiply(g, per_matrix(g, det(g, bordered)), over(g, x, size)));
}

/* They are det(A) A^-T unless U has zero pivots, the first at f and the last at l. Then adj(U) = c x y^T.
 * With ones for those pivots, column f and row l of the inverse are the null vectors x and y^T, and c is the
 * cofactor of U's entry (l, f). */
static value *cofactors_by_lu(graph *g, value *a) {
    const node *factors = lu_factor(g, a);
    value *lu = factors->out[LU_FACTORS], *swaps = factors->out[LU_PIVOTS],
          *index = arange(g, REAMS_INT32, cols_of(a));
    value *is_zero = is_below_range(g, diagonal(g, lu, 0)); /* or its reciprocal would overflow */
    const unsigned pivots = axis_bit(is_zero, -1);
    value *first =
        equal(g, index,
              min_over(g, where(g, is_zero, index, number_like(g, index, (double)cols_of(a))), pivots, true));
    value *last =
        equal(g, index, max_over(g, where(g, is_zero, index, number_like(g, index, -1)), pivots, true));
    first = cast(g, first, dtype_of(a));

    value *mended = add(g, lu, diagonal_matrix(g, is_zero, dtype_of(a)));
    value *inverse = lu_solve(g, mended, swaps, identity_for(g, a), REAMS_TRANSPOSED);
    value *x = substitute(g, mended, per_row(g, first), REAMS_UPPER, REAMS_PLAIN, false);
    value *y = per_row(g, sum_along(g, only_where(g, per_column(g, last), inverse), -1));
    value *unscaled =
        where(g, per_row(g, max_over(g, is_zero, pivots, true)), multiply(g, y, transpose(g, x)), inverse);
    value *sign = minus_one_to_the(g, sum_along(g, not_equal(g, swaps, index), -1));
    return times_determinant(g, times(g, unscaled, per_matrix(g, sign)),
                             where(g, per_row(g, last), per_column(g, first), triu(g, lu, 0)));
}

/* ---- Derivatives ---- */

/* A cofactor is linear in each row but its own. So along E it changes by its sum over those rows r, with r
 * taken from E. The r are one more batch axis. That is as accurate as a determinant, and n times the work. */
static value *change_by_rows(graph *g, int count, value *const *inputs) {
    value *is_taken = per_row(g, identity_for(g, inputs[0])), *others[REAMS_MAX_INPUTS];
    others[0] = where(g, is_taken, insert_axis(g, inputs[count - 1], -3), insert_axis(g, inputs[0], -3));
    for (int k = 1; k < count - 1; k++) others[k] = except_where(g, is_taken, insert_axis(g, inputs[k], -3));
    return sum_along(g, except_where(g, is_taken, cofactors_along(g, count - 1, others)), -3);
}

/* The product of all the values but s_i and s_j, off the diagonal. */
static value *products_of_others(graph *g, value *s) {
    value *is_zero = cast(g, is_zero_at(g, s), REAMS_FLOAT64),
          *parts[] = {is_zero, log_of(g, add(g, cast(g, s, REAMS_FLOAT64), is_zero))};
    for (int k = 0; k < 2; k++)
        parts[k] = subtract(g, per_matrix(g, sum_along(g, parts[k], -1)),
                            add(g, per_row(g, parts[k]), per_column(g, parts[k])));
    return off_diagonal(g, except_where(g, parts[0], exp_of(g, parts[1])));
}

/* cof(U X V^H) = det(U V^H) conj(U) cof(X) conj(V^H). Along F, cof(S) changes by -p_ij F_ji off the diagonal,
 * and by the sum of p_ij F_jj on it, where the p_ij are those products. */
static value *change_by_svd(graph *g, value *a, value *e) {
    const node *factors = thin_svd(g, a);
    value *u = factors->out[SVD_U], *vh = factors->out[SVD_VH],
          *f = matmul3(g, adjoint(g, u), e, adjoint(g, vh));
    value *p = cast(g, products_of_others(g, factors->out[SVD_S]), dtype_of(a));
    value *on_diagonal = sum_along(g, multiply(g, p, per_column(g, diagonal(g, f, 0))), -1);
    value *change =
        subtract(g, diagonal_matrix(g, on_diagonal, dtype_of(a)), multiply(g, p, transpose(g, f)));
    value *sign = per_matrix(g, slogdet(g, matmul(g, u, vh))->out[SLOGDET_SIGN]);
    return multiply(g, sign, matmul3(g, conjugate(g, u), change, conjugate(g, vh)));
}

static void expand_cofactors(graph *g, const node *y, value **out) {
    enum { MOST_BY_MINORS = 5, MOST_BY_ROWS = 16 };
    value *a = y->in[0];
    const int64_t n = cols_of(a), degree = n - y->input_count;
    if (degree < 0 || n == 1)
        out[0] = number_like(g, a, degree == 0);
    else if (y->input_count == 1)
        out[0] = n <= MOST_BY_MINORS && ndim_of(a) + 2 <= REAMS_MAX_DIMS ? cofactors_by_minors(g, a)
                                                                         : cofactors_by_lu(g, a);
    else
        out[0] = y->input_count == 2 && n > MOST_BY_ROWS ? change_by_svd(g, a, y->in[1])
                                                         : change_by_rows(g, y->input_count, y->in);
}

/* The derivatives of det are symmetric in their directions, of which conj(bar) is one more. */
static void cofactors_backward(graph *g, const node *y, value *const *bar, value **out) {
    const int count = y->input_count;
    for (int k = 0; k < count; k++) {
        value *inputs[REAMS_MAX_INPUTS + 1];
        memcpy((void *)inputs, (const void *)y->in, (size_t)count * sizeof(value *));
        inputs[k ? k : count] = conjugate(g, bar[0]);
        out[k] = conjugate(g, cofactors_along(g, count + !k, inputs));
    }
}

OPERATION(cofactors) = {
    .signature = "a(n,n), direction(n,n), ... -> cofactors(n,n)",
    .expand = expand_cofactors,
    .backward = cofactors_backward,
};
