/* How every provider of eig checks, orders and normalises its results. The type is complex, even for a real
 * matrix. */
#pragma once
#include "math/scalar/phase.h"
#include "math/scalar/scaling.h"

/* Balancing usually helps the eigenvalues, but stretching the vectors back can magnify their errors without
 * limit (Watkins, A case where balancing is harmful, ETNA 23, 2006). So every provider checks its results,
 * from the squares of |A V - V diag(w)| and |A|, against half of our bound. NaN fails. */
FN bool meets_eig_bound(int n, real residual, real size) {
    const real bound = 5 * (real)GREATER(n, 8) * EPS;
    return residual <= bound * bound * size;
}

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
