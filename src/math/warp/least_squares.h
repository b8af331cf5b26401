/* Least squares from the factors of a tall matrix, for one right-hand side, which every thread holds. With
 * c = Q^H b, x is R^-1 c at full rank, and V S^+ X^H c otherwise. */
#pragma once
#include "math/scalar/divisor.h"
#include "math/warp/svd.h"

FN void substitute_back(tall_qr t, const scalar *c, scaling b_scale, scalar *x) {
    const int n = t.width;
    DOWN(i, n - 1, 0) {
        scalar rest = c[i];
        SPAN(k, i + 1, n) rest = sub_product(rest, triangle_row(t, i)[k], x[k]);
        x[i] = divided(rest, make_divisor(triangle_row(t, i)[i]));
    }
    EACH(i, n) x[i] = scaled(x[i], ratio_of(b_scale, unit_scaling(t.largest[i])));
}

/* Returns the square of the part of c that is dropped. */
FN real solve_truncated(tall_svd t, const real *s, int rank, const scalar *c, real ratio, scalar *x) {
    const int n = t.qr.width;
    real dropped = 0;
    EACH(i, n) x[i] = constant(0);
    ROLLED for (int j = 0; j < n; j++) {
        scalar along = constant(0);
        real value = s[0];
        EACH(k, n) along = add_product(along, conjugate(t.x[k * n + j]), c[k]), value = k <= j ? s[k] : value;
        dropped += j < rank ? 0 : abs2(along);
        along = j < rank ? divided(along, make_divisor(from_real(value))) : constant(0);
        EACH(i, n) x[i] = add_product(x[i], t.v[i * n + j], along);
    }
    if (rank > 0) /* for a matrix of zeros the ratio may overflow */
        EACH(i, n) x[i] = scaled(x[i], ratio);
    return dropped;
}
