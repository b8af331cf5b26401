/* Solving with triangles, a matrix a lane. */
#pragma once
#include "math/lane/headroom.h"
#include "math/lane/screen.h"
#include "math/scalar/divisor.h"
#include "math/scalar/triangles.h"

/* Makes NaN of all of x if its matrix has failed, and otherwise of each column that is not finite. */
FN integer settle_solutions(int n, int sides, scalar *x, integer info, real poison_in_sides) {
    mask lost = everywhere(false);
    EACH(c, sides) {
        real poison = splat(0);
        EACH(i, n) poison = poisoned(poison, x[i * sides + c]);
        EACH(i, n) spoil(is_nan(poison) | (info != 0), 1, &x[i * sides + c]);
        lost |= is_nan(poison);
    }
    info = first_failure(info, is_nan(poison_in_sides), INFO_NOT_FINITE);
    return first_failure(info, lost, INFO_OVERFLOW);
}

/* Swaps row k with row `other`, which is another in each lane. */
FN void swap_rows(int rows, int cols, scalar *a, int k, int first_other, integer other) {
    SPAN(i, first_other, rows) {
        if (i == k || (rows > 8 && !any(other == i))) continue;
        EACH(j, cols) swap_if(other == i, &a[k * cols + j], &a[i * cols + j]);
    }
}

/* x <- T^-1 x for the lower or upper triangle of a. */
FN void substitute_rows(int n, const scalar *a, bool upper, bool unit, int sides, scalar *x) {
    EACH(step, n) {
        int i = upper ? n - 1 - step : step;
        divisor d = make_divisor(a[i * n + i]);
        EACH(c, sides) {
            scalar sum = x[i * sides + c];
            EACH(earlier, step) {
                int k = upper ? n - 1 - earlier : earlier;
                sum = sub_product(sum, a[i * n + k], x[k * sides + c]);
            }
            x[i * sides + c] = unit ? sum : divided(sum, d);
        }
    }
}

/* Puts the triangles that the plan reads in place, and checks them. */
FN integer prepare_triangles(int n, int plan, scalar *a, real *poison) {
    integer info = splat_integer(INFO_FINE);
    EACH(i, n)
        EACH(j, n) {
            if (plan & PLAN_CONJUGATE) a[i * n + j] = conjugate(a[i * n + j]);
            if (plan_reads(plan, i, j)) *poison = poisoned(*poison, a[i * n + j]);
        }
    EACH(i, n)
        SPAN(j, i + 1, n)
            if (plan & PLAN_MIRROR) a[i * n + j] = conjugate(a[j * n + i]);
    DOWN(k, n - 1, 0) {
        if (plan_reads(plan, k, k))
            info = choose_integer(rough_size(a[k * n + k]) == 0, splat_integer(k + 1), info);
    }
    return info;
}

/* Solves with the triangles of `a` that the plan names, which it overwrites; x starts as the right-hand
 * sides. The pivots may be NULL. Where `is_shrunk`, the triangles are the factors of a matrix over HEADROOM.
 */
FN integer lane_substitute(int n, int sides, int plan, scalar *a, const integer *pivots, mask is_shrunk,
                           scalar *x) {
    real poison = splat(0), poison_in_sides = splat(0), growth = splat(1);
    if (any_is_extreme(squares_of(n * sides, x, splat(0)))) {
        poison_in_sides = poison_of(n * sides, x, poison);
        growth = inverse_power(make_headroom(n * sides, x));
    }
    integer info = prepare_triangles(n, plan, a, &poison);
    if (pivots) {
        EACH(k, n) poison = choose_real((pivots[k] < 0) | (pivots[k] >= n), not_a_number(), poison);
        if (!(plan & PLAN_SWAPS_LAST))
            EACH(k, n) swap_rows(n, sides, x, k, 0, pivots[k]);
    }
    if (plan & PLAN_LOWER) substitute_rows(n, a, false, plan & PLAN_LOWER_UNIT, sides, x);
    if (plan & PLAN_MIRROR)
        EACH(k, n) a[k * n + k] = conjugate(a[k * n + k]);
    if (plan & PLAN_UPPER) substitute_rows(n, a, true, plan & PLAN_UPPER_UNIT, sides, x);
    if (pivots && plan & PLAN_SWAPS_LAST)
        DOWN(k, n - 1, 0) swap_rows(n, sides, x, k, 0, pivots[k]);
    growth = choose_real(is_shrunk, growth / HEADROOM, growth);
    scale_entries(n * sides, x, growth);
    info =
        choose_integer(is_shrunk & is_nan(poison), splat_integer(INFO_OVERFLOW), with_poison(poison, info));
    return settle_solutions(n, sides, x, info, poison_in_sides);
}
