/* LU with partial pivoting and what rests on it, a matrix a lane. */
#pragma once
#include "math/lane/substitute.h"

/* Eliminates below the diagonal in column k, leaving L's column there, and returns the pivot's row. The same
 * swap goes to the rows of b. A zero pivot is a failure at step k + 1. */
FN integer eliminate_below(int rows, int cols, scalar *a, int k, int sides, scalar *b, integer *info) {
    real best = pivot_size(a[k * cols + k]);
    integer pivot = splat_integer(k);
    SPAN(i, k + 1, rows) {
        real size = pivot_size(a[i * cols + k]);
        pivot = choose_integer(size > best, splat_integer(i), pivot), best = greater(size, best);
    }
    swap_rows(rows, cols, a, k, k + 1, pivot);
    swap_rows(rows, sides, b, k, k + 1, pivot);
    *info = first_failure(*info, best == 0, k + 1);
    divisor d = make_divisor(a[k * cols + k]);
    SPAN(i, k + 1, rows) {
        scalar f = a[i * cols + k] = divided(a[i * cols + k], d);
        SPAN(j, k + 1, cols) a[i * cols + j] = sub_product(a[i * cols + j], f, a[k * cols + j]);
    }
    return pivot;
}

/* `a` becomes L below its diagonal and U from there up. Factors that are singular or overflow are kept. */
FN integer lane_lu(int rows, int cols, scalar *a, integer *pivots) {
    real poison = poison_of(rows * cols, a, splat(0));
    integer info = splat_integer(INFO_FINE);
    EACH(k, LESSER(rows, cols))
        pivots[k] = with_poison(poison, eliminate_below(rows, cols, a, k, 0, a, &info));
    info = with_poison(poison, info);
    spoil(info < 0, rows * cols, a);
    return first_failure(info, is_nan(poison_of(rows * cols, a, splat(0))), INFO_OVERFLOW);
}

/* `squares` is the sum of those of a and x. */
FN integer solve_by_elimination(int n, int sides, scalar *a, scalar *x, real squares) {
    real poison = splat(0), poison_in_sides = splat(0);
    if (any_is_extreme(squares)) {
        poison = poison_of(n * n, a, poison), poison_in_sides = poison_of(n * sides, x, poison_in_sides);
        real shrink = headroom_factor(sizes_of(n * sides, x, sizes_of(n * n, a, no_sizes())));
        scale_entries(n * n, a, shrink),
            scale_entries(n * sides, x, shrink); /* the solution stays as it is */
    }
    integer info = splat_integer(INFO_FINE);
    EACH(k, n) eliminate_below(n, n, a, k, sides, x, &info);
    info = with_poison(poison, info);
    substitute_rows(n, a, false, true, sides, x);
    substitute_rows(n, a, true, false, sides, x);
    return settle_solutions(n, sides, x, info, poison_in_sides);
}

/* b becomes the solution, and `a` is overwritten. */
FN integer lane_solve(int n, int sides, scalar *a, scalar *b) {
    return solve_by_elimination(n, sides, a, b, squares_of(n * sides, b, squares_of(n * n, a, splat(0))));
}

/* The solution for b = I. `a` is overwritten. */
FN integer lane_inverse(int n, scalar *a, scalar *x) {
    EACH(i, n)
        EACH(j, n) x[i * n + j] = constant(i == j ? 1 : 0);
    return solve_by_elimination(n, n, a, x, squares_of(n * n, a, splat(0)));
}

/* `a` is overwritten. A singular matrix is no failure. divisor.h gives the value, sign and logarithm of d. */
FN integer lane_determinant(int n, scalar *a, determinant *d) {
    real poison = splat(0), shrink = splat(1);
    if (any_is_extreme(squares_of(n * n, a, splat(0))))
        poison = poison_of(n * n, a, poison), shrink = make_headroom(n * n, a);
    integer singular = splat_integer(INFO_FINE);
    *d = unit_determinant();
    EACH(k, n) {
        mask swapped = eliminate_below(n, n, a, k, 0, a, &singular) != k;
        include_pivot(d, a[k * n + k], swapped);
    }
    undo_shrink(d, n, shrink);
    integer info =
        first_failure(with_poison(poison, splat_integer(INFO_FINE)), has_overflowed(*d), INFO_OVERFLOW);
    d->fraction = choose(info != 0, not_a_scalar(), d->fraction);
    return info;
}
