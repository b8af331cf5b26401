/* Cholesky's method and substitution for an order that is a constant, up to 32. With every step written out,
 * they take less time than those of cholesky.h and substitute.h, and more code. */
#pragma once
#include "math/scalar/divisor.h"
#include "math/team/rows.h"

#define UNROLLED_CHOLESKY_WORK_BYTES(order) ROOM(scalar, 2 * (order))

/* Thread i has row i of A, whose entries before the diagonal become L's; the rest lose their meaning. The
 * root of its pivot is L's diagonal. Returns the first step whose pivot is not positive, from 1; or 0. */
FN int factor_definite_rows(team t, int n, scalar *row, real *own_pivot, char *work) {
    scalar *columns = TAKE(&work, scalar, 2 * t.order);
    int info = INFO_FINE;
    EACH(j, n) {
        scalar *column = columns + j % 2 * t.order;
        const real pivot = re(from_holder(t, from_real(re(row[j])), j));
        if (!info && !(pivot > 0)) info = j + 1;
        if (team_rank(t) >= j) *own_pivot = pivot;
        if (j == n - 1) continue;
        column[team_rank(t)] = row[j] = scaled(row[j], any_inverse_root(pivot));
        team_sync(t);
        SPAN(c, j + 1, n) row[c] = sub_product(row[c], row[j], conjugate(column[c]));
    }
    return info;
}

typedef struct ALIGNED(16) held_divisor {
    divisor d;
} held_divisor;

/* For a zero, every quotient is NaN. */
FN held_divisor hold_divisor(scalar z) {
    held_divisor held = {make_divisor(z)};
    if (rough_size(z) == 0) held.d.over = not_a_scalar();
    return held;
}

/* Its entry (i, k) is a[i down + k across], or the conjugate of that. */
typedef struct triangle_view {
    const scalar *a;
    int down, across;
    bool conjugates;
} triangle_view;

FN void take_entry(triangle_view t, int i, int k, scalar *x) {
    const scalar factor = t.a[i * t.down + k * t.across];
    x[i] = sub_product(x[i], t.conjugates ? conjugate(factor) : factor, x[k]);
}

FN scalar over_diagonal(triangle_view t, scalar z, divisor d) {
    if (t.conjugates) d.value = conjugate(d.value), d.over = conjugate(d.over);
    return divided(z, d);
}

/* x <- T^-1 x, by one thread. T is read along memory, by rows or by columns, which changes no rounding. */
FN void sweep_column(int n, triangle_view t, bool upper, bool unit, const held_divisor *divisors, scalar *x) {
    const int first = upper ? n - 1 : 0, way = upper ? -1 : 1;
    EACH(step, n) {
        const int own = first + way * step;
        EACH(earlier, t.down != 1 ? step : 0) take_entry(t, own, first + way * earlier, x);
        if (!unit) x[own] = over_diagonal(t, x[own], divisors[own].d);
        SPAN(later, step + 1, t.down == 1 ? n : 0) take_entry(t, first + way * later, own, x);
    }
}
