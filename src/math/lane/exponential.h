/* The matrix exponential of math/scalar/exponential.h, a matrix a lane. */
#pragma once
#include "math/lane/screen.h"
#include "math/scalar/exponential.h"

#define LANE_EXPM_WORK(n) (4 * (n) * (n) + 2 * (n))

/* c = a b, all of order n. */
typedef void square_product(int n, const scalar *a, const scalar *b, scalar *c);

FN real norm_by_columns(int n, const scalar *a, real *sums) {
    real norm = splat(0);
    EACH(j, n) sums[j] = splat(0);
    EACH(i, n)
        EACH(j, n) sums[j] += term_of_norm(a[i * n + j]);
    EACH(j, n) norm = greater(sums[j], norm);
    return norm;
}

FN mask is_triangular_matrix(int n, const scalar *a) {
    real below = splat(0), above = splat(0);
    EACH(i, n)
        EACH(j, i) below += rough_size(a[i * n + j]), above += rough_size(a[j * n + i]);
    return (below == 0) | (above == 0);
}

/* `a` becomes exp(h A) - I. Gives h. */
FN real sum_taylor_series(int n, real step, scalar *a, scalar *work, square_product *multiply) {
    enum { FEW = 8 }; /* up to this order, two more norms cost more than they save */
    const int size = n * n;
    scalar *first = work, *second = first + size, *third = second + size, *rest = third + size;
    EACH(x, size) first[x] = scaled(a[x], step);
    multiply(n, first, first, second), multiply(n, second, first, third);
    const real gain = n <= FEW ? splat(1)
                               : gain_in_step(step, norm_by_columns(n, second, (real *)rest),
                                              norm_by_columns(n, third, (real *)rest));
    const taylor_weights last = weights_in_block(TAYLOR_BLOCKS - 1, gain);
    EACH(x, size) a[x] = taylor_block(last, first[x], second[x], third[x]);
    DOWN(block, TAYLOR_BLOCKS - 2, 0) {
        const taylor_weights w = weights_in_block(block, gain);
        multiply(n, a, third, rest);
        EACH(x, size) a[x] = add(rest[x], taylor_block(w, first[x], second[x], third[x]));
    }
    return step * gain;
}

/* From exp(h A) - I to exp(A). `diagonal` is A's, and `d` starts as ones. */
FN void square_repeatedly(int n, real step, mask is_triangular, const scalar *diagonal, real *d, scalar *a,
                          scalar *square, square_product *multiply) {
    ROLLED for (;; step *= 2) {
        const mask is_short = step < 1;
        EACH(i, n) split_diagonal(step <= 1, is_triangular, scaled(diagonal[i], step), &d[i], &a[i * n + i]);
        if (!any(is_short)) break;
        multiply(n, a, a, square);
        EACH(i, n)
            EACH(j, n) {
                const int x = i * n + j;
                a[x] = choose(is_short, add(square[x], scaled(a[x], d[i] + d[j])), a[x]);
            }
    }
    EACH(i, n) a[i * n + i] = add(a[i * n + i], from_real(d[i]));
}

/* `a` becomes its exponential. */
FN integer lane_expm(int n, scalar *a, scalar *work, square_product *multiply) {
    scalar *diagonal = work, *square = diagonal + 2 * n;
    real *d = (real *)(diagonal + n);
    const real poison = poison_of(n * n, a, splat(0)), norm = norm_by_columns(n, a, d);
    const mask is_triangular = is_triangular_matrix(n, a);
    EACH(i, n) diagonal[i] = a[i * n + i], d[i] = splat(1);
    if (n == 1) {
        *a = exp_of_entry(*a);
    } else {
        real step = choose_real(is_nan(poison), splat(1), first_step(norm));
        step = sum_taylor_series(n, step, a, square, multiply);
        square_repeatedly(n, step, is_triangular, diagonal, d, a, square, multiply);
    }
    const integer info = first_failure(with_poison(poison, splat_integer(INFO_FINE)),
                                       is_nan(poison_of(n * n, a, splat(0))), INFO_OVERFLOW);
    spoil(info != 0, n * n, a);
    return info;
}
