/* Householder QR, a matrix a lane. Each column is scaled by itself, which changes R's column and nothing
 * else. */
#pragma once
#include "math/lane/screen.h"
#include "math/scalar/reflector.h"

/* y <- (I - tau v v^H) y for a column y, where v is 1 in row k and column k of `a` below it. */
FN void reflect_column_of(int rows, const scalar *a, int cols, int k, scalar tau, scalar *y, int step) {
    scalar along = y[k * step];
    SPAN(i, k + 1, rows) along = add_product(along, conjugate(a[i * cols + k]), y[i * step]);
    along = mul(along, tau);
    y[k * step] = sub(y[k * step], along);
    SPAN(i, k + 1, rows) y[i * step] = sub_product(y[i * step], along, a[i * cols + k]);
}

#define LANE_QR_WORK(cols) (2 * (cols))

/* The first `inner` rows of `a` become R. Q has `inner` columns, from the lesser extent up to `rows`, and may
 * be NULL. */
FN integer lane_qr(int rows, int cols, int inner, scalar *a, scalar *q, scalar *work) {
    const int steps = LESSER(rows, cols);
    scalar *tau = work;
    real *largest = (real *)(tau + steps), poison = splat(0);
    EACH(j, cols) {
        survey seen = {splat(0), poison};
        EACH(i, rows) survey_add(&seen, a[i * cols + j]);
        scaling scale = unit_scaling(seen.largest);
        EACH(i, rows) a[i * cols + j] = scale_down(scale, a[i * cols + j]);
        largest[j] = seen.largest, poison = seen.poison;
    }

    EACH(k, steps) {
        real tail = splat(0);
        SPAN(i, k + 1, rows) tail += tail_term(a[i * cols + k]);
        reflector h = make_reflector(a[k * cols + k], tail);
        tau[k] = h.tau, a[k * cols + k] = from_real(h.beta);
        SPAN(i, k + 1, rows) a[i * cols + k] = mul(a[i * cols + k], h.gain);
        SPAN(j, k + 1, cols) reflect_column_of(rows, a, cols, k, conjugate(h.tau), a + j, cols);
    }

    if (q) {
        EACH(i, rows)
            EACH(j, inner) q[i * inner + j] = constant(i == j ? 1 : 0);
        DOWN(k, steps - 1, 0)
            SPAN(j, k, inner) reflect_column_of(rows, a, cols, k, tau[k], q + j, inner);
        spoil(is_nan(poison), rows * inner, q);
    }
    EACH(j, cols) {
        scaling scale = unit_scaling(largest[j]);
        EACH(i, inner) a[i * cols + j] = i > j ? constant(0) : scale_scalar_back(scale, a[i * cols + j]);
    }
    spoil(is_nan(poison), inner * cols, a);
    return with_poison(poison, splat_integer(INFO_FINE));
}
