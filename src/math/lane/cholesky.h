/* A = L L^H from A's lower triangle, a matrix a lane, row by row. */
#pragma once
#include "math/lane/screen.h"

#define LANE_CHOLESKY_WORK(n) (n)

/* `a` becomes L. */
FN integer lane_cholesky(int n, scalar *a, scalar *work) {
    real *over = (real *)work, poison = splat(0);
    integer info = splat_integer(INFO_FINE);
    EACH(i, n) {
        scalar *row = a + i * n;
        real pivot = re(row[i]);
        poison = poison_of(i, row, poison + 0 * pivot);
        EACH(j, i) {
            scalar sum = row[j];
            EACH(k, j) sum = sub_product(sum, row[k], conjugate(a[j * n + k]));
            row[j] = scaled(sum, over[j]);
            pivot -= abs2(row[j]);
        }
        info = first_failure(info, is_not(pivot > 0), i + 1);
        row[i] = from_real(root(pivot)), over[i] = reciprocal(re(row[i]));
    }
    info = with_poison(poison, info);
    EACH(i, n)
        EACH(j, n) a[i * n + j] = choose(info != 0, not_a_scalar(), j > i ? constant(0) : a[i * n + j]);
    return info;
}
