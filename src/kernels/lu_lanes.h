/* LU with partial pivoting and what rests on it, a matrix a lane. Matrices are row-major. */
#pragma once
#include "kernels/divisor.h"
#include "kernels/lanes.h"

FN real poison_of(int count, const scalar *z, real poison) {
    EACH(i, count) poison = poisoned(poison, z[i]);
    return poison;
}

FN void spoil(mask failed, int count, scalar *z) {
    EACH(i, count) z[i] = choose(failed, not_a_scalar(), plain_zero(z[i]));
}

FN integer with_poison(real poison, integer info) {
    return choose_integer(is_nan(poison), splat_integer(INFO_NOT_FINITE), info);
}

FN integer first_failure(integer info, mask fails, int step) {
    return choose_integer(info == 0, choose_integer(fails, splat_integer(step), info), info);
}

/* Swaps row k with row `other`, which is another in each lane. */
FN void swap_rows(int rows, int cols, scalar *a, int k, int first_other, integer other) {
    SPAN(i, first_other, rows) {
        if (i == k || (rows > 8 && !any(other == i))) continue;
        EACH(j, cols) swap_if(other == i, &a[k * cols + j], &a[i * cols + j]);
    }
}

/* Eliminates below the diagonal, leaving L there and U above. Returns the first step with a zero pivot, or 0.
 * The same swaps go to the rows of b. */
FN integer factor_lu(int rows, int cols, scalar *a, integer *pivots, int sides, scalar *b) {
    integer info = splat_integer(INFO_FINE);
    EACH(k, LESSER(rows, cols)) {
        real best = pivot_size(a[k * cols + k]);
        integer pivot = splat_integer(k);
        SPAN(i, k + 1, rows) {
            real size = pivot_size(a[i * cols + k]);
            pivot = choose_integer(size > best, splat_integer(i), pivot), best = greater(size, best);
        }
        pivots[k] = pivot;
        swap_rows(rows, cols, a, k, k + 1, pivot);
        swap_rows(rows, sides, b, k, k + 1, pivot);
        info = first_failure(info, best == 0, k + 1);
        divisor d = make_divisor(a[k * cols + k]);
        SPAN(i, k + 1, rows) {
            scalar f = a[i * cols + k] = divided(a[i * cols + k], d);
            SPAN(j, k + 1, cols) a[i * cols + j] = sub_product(a[i * cols + j], f, a[k * cols + j]);
        }
    }
    return info;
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

FN void lu_lanes(const lane_group *g, lane_shape shape, scalar *work) {
    enum { A, FACTORS, PIVOTS };
    const int rows = shape.rows, cols = shape.cols, steps = LESSER(rows, cols);
    integer pivots[LANE_LARGEST];
    load_matrix(g, A, rows, cols, work);
    real poison = poison_of(rows * cols, work, splat(0));
    integer info = with_poison(poison, factor_lu(rows, cols, work, pivots, 0, work));
    spoil(info < 0, rows * cols, work);
    EACH(k, steps) pivots[k] = with_poison(poison, pivots[k]);
    if (is_wanted(shape, FACTORS)) store_matrix(g, FACTORS, rows, cols, work);
    if (is_wanted(shape, PIVOTS)) lane_store_integers(g, PIVOTS, steps, pivots);
    store_lane_info(g, info);
}

/* The inverse is the solution for b = I. */
FN void solve_lanes(const lane_group *g, lane_shape shape, bool inverts, scalar *work) {
    enum { A, B };
    const int n = shape.rows, sides = inverts ? n : shape.sides;
    scalar *a = work, *x = a + n * n;
    integer pivots[LANE_LARGEST];
    load_matrix(g, A, n, n, a);
    real poison = poison_of(n * n, a, splat(0));
    if (inverts) {
        EACH(i, n)
            EACH(j, n) x[i * n + j] = constant(i == j ? 1 : 0);
    } else {
        load_matrix(g, B, n, sides, x);
        poison = poison_of(n * sides, x, poison);
    }
    integer info = with_poison(poison, factor_lu(n, n, a, pivots, sides, x));
    substitute_rows(n, a, false, true, sides, x);
    substitute_rows(n, a, true, false, sides, x);
    spoil(info != 0, n * sides, x);
    store_matrix(g, inverts ? 1 : 2, n, sides, x);
    store_lane_info(g, info);
}

FN void determinant_lanes(const lane_group *g, lane_shape shape, scalar *a) {
    enum { A, VALUE, SIGN, LOGARITHM };
    const int n = shape.rows;
    integer pivots[LANE_LARGEST];
    load_matrix(g, A, n, n, a);
    real poison = poison_of(n * n, a, splat(0));
    factor_lu(n, n, a, pivots, 0, a);
    determinant d = unit_determinant();
    EACH(k, n) include_pivot(&d, a[k * n + k], pivots[k] != k);
    d.fraction = choose(is_nan(poison), not_a_scalar(), d.fraction);
    if (is_wanted(shape, VALUE)) a[0] = determinant_value(d), store_matrix(g, VALUE, 1, 1, a);
    if (is_wanted(shape, SIGN)) a[0] = determinant_sign(d), store_matrix(g, SIGN, 1, 1, a);
    if (is_wanted(shape, LOGARITHM)) {
        real size = determinant_log(d);
        store_reals(g, LOGARITHM, 1, &size);
    }
    store_lane_info(g, with_poison(poison, splat_integer(INFO_FINE)));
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

FN void substitute_lanes(const lane_group *g, lane_shape shape, scalar *work) {
    enum { A, B, PIVOTS, X };
    const int n = shape.rows, sides = shape.sides, plan = (int)g->r->whole;
    scalar *a = work, *x = a + n * n;
    integer pivots[LANE_LARGEST];
    load_matrix(g, A, n, n, a);
    load_matrix(g, B, n, sides, x);
    real poison = poison_of(n * sides, x, splat(0));
    integer info = prepare_triangles(n, plan, a, &poison);
    if (is_wanted(shape, PIVOTS)) {
        lane_load_integers(g, PIVOTS, n, pivots);
        EACH(k, n) poison = choose_real((pivots[k] < 0) | (pivots[k] >= n), not_a_number(), poison);
        if (!(plan & PLAN_SWAPS_LAST))
            EACH(k, n) swap_rows(n, sides, x, k, 0, pivots[k]);
    }
    if (plan & PLAN_LOWER) substitute_rows(n, a, false, plan & PLAN_LOWER_UNIT, sides, x);
    if (plan & PLAN_MIRROR)
        EACH(k, n) a[k * n + k] = conjugate(a[k * n + k]);
    if (plan & PLAN_UPPER) substitute_rows(n, a, true, plan & PLAN_UPPER_UNIT, sides, x);
    if (is_wanted(shape, PIVOTS) && plan & PLAN_SWAPS_LAST)
        DOWN(k, n - 1, 0) swap_rows(n, sides, x, k, 0, pivots[k]);
    info = with_poison(poison, info);
    spoil(info != 0, n * sides, x);
    store_matrix(g, X, n, sides, x);
    store_lane_info(g, info);
}
