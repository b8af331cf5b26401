/* How every provider of eig presents its results. The type is complex, even for a real matrix. */
#pragma once
#include "kernels/phase.h"
#include "kernels/scaling.h"

enum { EIG_MATRIX, EIG_VALUES, EIG_VECTORS };

FN bool has_real_matrix(const record *r) { return r->operand[EIG_MATRIX].dtype != DTYPE; }

/* How many eigenvalues go before values[own]: by real part, then by imaginary part. */
FN int place_of_eigenvalue(int n, const scalar *values, int own) {
    real x = re(values[own]), y = im(values[own]);
    int place = 0;
    for (int j = 0; j < n; j++)
        place += re(values[j]) != x ? re(values[j]) < x : im(values[j]) != y ? im(values[j]) < y : j < own;
    return place;
}

/* LAPACK gives a real matrix's conjugate pair of vectors as two real columns, the real part first. */
FN void join_real_columns(int n, const real *column, scalar value, scalar *x) {
    for (int i = 0; i < n; i++)
        x[i] = im(value) == 0  ? from_real(column[i])
               : im(value) > 0 ? make_scalar(column[i], column[n + i])
                               : make_scalar(column[i - n], -column[i]);
}

/* To unit length, from any, with its phase fixed. */
FN void normalize_eigenvector(int n, scalar *x, bool is_real) {
    real top = 0, square = 0;
    for (int i = 0; i < n; i++) top = greater(rough_size(x[i]), top);
    scaling scale = unit_scaling(top);
    for (int i = 0; i < n; i++) x[i] = scale_down(scale, x[i]);
    fix_phase(n, x, false);
    for (int i = 0; i < n; i++) x[i] = is_real ? from_real(re(x[i])) : x[i], square += abs2(x[i]);
    real over = inverse_root(square);
    for (int i = 0; i < n; i++) x[i] = scaled(x[i], over);
}

/* Stores values[own], scaled back, and its vector x, or NaN if `failed`. */
FN void store_eigenpair(const record *r, index64 member, const scalar *values, int own, scaling scale,
                        const scalar *x, bool failed) {
    const stack *w = &r->operand[EIG_VALUES], *v = &r->operand[EIG_VECTORS];
    int n = (int)r->operand[EIG_MATRIX].rows, place = failed ? own : place_of_eigenvalue(n, values, own);
    scalar lost = not_a_scalar(), value = failed ? lost : values[own];
    if (w->data)
        ((scalar *)w->data)[member_offset(r, w, member) + place * w->row_stride] =
            plain_zero(scale_scalar_back(scale, value));
    if (!v->data) return;
    scalar *column = (scalar *)v->data + member_offset(r, v, member) + place * v->col_stride;
    for (int i = 0; i < n; i++) column[i * v->row_stride] = failed ? lost : x[i];
}
