/* The svd of a tall matrix's triangle, R = X S V^H, by the warp that made it. Thread j holds column j of R,
 * and then row j of X and of V. Every thread repeats the QR iteration on the bidiagonal, in the time that one
 * would take. */
#pragma once
#include "math/lane/bidiagonal_qr.h"
#include "math/lane/reflect.h"
#include "math/lane/sort.h"
#include "math/warp/group_sum.h"
#include "math/warp/qr.h"

enum { TALL_WIDEST = 8 };

typedef struct tall_svd {
    tall_qr qr;    /* whose `cols` is its `width`, and at most TALL_WIDEST */
    scalar *x, *v; /* by rows, in shared memory */
} tall_svd;

typedef struct tall_values {
    real s[TALL_WIDEST]; /* descending, in the units of unit_scaling(largest) */
    int info;
} tall_values;

/* The ratio of two scales, which may be representable where neither's inverse is. */
FN real ratio_of(scaling above, scaling below) {
    return re(scale_down(below, from_real(scale_back(above, 1))));
}

/* R = Q B P^H. `left` and `right` start as columns of I, and become those of Q^H and P^H. */
FN void bidiagonalize_across(int n, scalar *column, real *d, real *e, scalar *left, scalar *right) {
    EACH(k, n) {
        scalar u[TALL_WIDEST], tau, own = constant(0);
        SPAN(i, k, n) u[i] = scalar_from(column[i], k);
        d[k] = reflect_onto_head(n - k, u + k, &tau);
        reflect_vector(n - k, u + k, conjugate(tau), column + k);
        reflect_vector(n - k, u + k, conjugate(tau), left + k);
        if (k + 1 == n) continue;

        SPAN(i, k + 1, n) u[i] = conjugate(scalar_from(column[k], i));
        e[k] = reflect_onto_head(n - k - 1, u + k + 1, &tau);
        reflect_vector(n - k - 1, u + k + 1, conjugate(tau), right + k + 1);
        u[k + 1] = constant(1);
        SPAN(i, k + 1, n) own = choose(warp_lane() >= i, u[i], own);
        own = choose(warp_lane() < n, own, constant(0));
        SPAN(i, k + 1, n)
            column[i] =
                sub_product(column[i], mul(tau, group_sum(mul(column[i], own), TALL_WIDEST)), conjugate(own));
    }
}

FN int own_column(int n) { return LESSER(warp_lane(), n - 1); }

/* What brings the thread's column of R to the units of the matrix's largest entry. */
FN real common_scale(tall_svd t, real largest) {
    return ratio_of(unit_scaling(t.qr.largest[own_column(t.qr.width)]), unit_scaling(largest));
}

/* Of R with each thread's column times its `ratio`. Leaves X and V in t, if they are wanted. */
FN tall_values factor_triangle(tall_svd t, real ratio, bool is_finite, bool with_vectors) {
    const int n = t.qr.width, j = own_column(n);
    real most = 0, e[TALL_WIDEST];
    scalar column[TALL_WIDEST], left[TALL_WIDEST], right[TALL_WIDEST], rows[2 * TALL_WIDEST];
    EACH(i, n)
        column[i] = scaled(triangle_row(t.qr, i)[j], ratio), most = greater(rough_size(column[i]), most);
    scaling scale = unit_scaling(max_among(WARP, most));
    EACH(i, n) column[i] = scale_down(scale, column[i]), left[i] = right[i] = constant(i == j ? 1 : 0);

    tall_values f;
    bidiagonalize_across(n, column, f.s, e, left, right);
    EACH(i, n) rows[2 * i] = conjugate(left[i]), rows[2 * i + 1] = conjugate(right[i]);
    vector_pairs z = {rows, with_vectors, with_vectors};
    f.info = bidiagonal_qr(n, f.s, e, z);
    if (!is_finite) f.info = INFO_NOT_FINITE;
    EACH(i, n) rows[2 * i + 1] = scaled(rows[2 * i + 1], signed_like(1, f.s[i])), f.s[i] = -magnitude(f.s[i]);
    sort_with_vectors(n, f.s, 2 * with_vectors, rows);
    EACH(i, n) f.s[i] = scale_back(scale, -f.s[i]);
    if (with_vectors && warp_lane() < n)
        EACH(i, n) t.x[j * n + i] = rows[2 * i], t.v[j * n + i] = rows[2 * i + 1];
    warp_sync();
    return f;
}

/* U = Q X takes the place of Q, and V is conjugated. Phases are not yet fixed. */
FN void form_singular_vectors(tall_svd t) {
    const int n = t.qr.width;
    form_columns(t.qr);
    ROLLED AMONG(WARP, i, 0, t.qr.rows) {
        scalar row[TALL_WIDEST];
        EACH(k, n) row[k] = tall_column(t.qr, k)[i];
        ROLLED for (int j = 0; j < n; j++) {
            scalar sum = constant(0);
            EACH(k, n) sum = add_product(sum, row[k], t.x[k * n + j]);
            tall_column(t.qr, j)[i] = sum;
        }
    }
    AMONG(WARP, i, 0, n)
        EACH(j, n) t.v[i * n + j] = conjugate(t.v[i * n + j]);
    warp_sync();
}
