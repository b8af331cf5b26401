/* LDL and pivoted Cholesky of real matrices, in lanes. math/crew has the same methods, with every care. Each
 * matrix is the lower triangle of n x n by rows, and each function gives the lanes in which it was sound. */
#pragma once
#include "math/lane/screen.h"

FN mask is_finite_triangle(int n, const real *a) {
    real poison = splat(0);
    EACH(i, n) poison = poison_of(i + 1, a + i * n, poison);
    return poison == 0;
}

/* Swaps row and column `near` with `far`, which is another in each lane, from column `first` on. */
FN void swap_lines(int n, real *a, int first, int near, integer far) {
    SPAN(other, near + 1, n) {
        const mask swaps = far == other;
        if (!any(swaps)) continue;
        SPAN(j, first, near) swap_if(swaps, &a[near * n + j], &a[other * n + j]);
        SPAN(j, near + 1, other) swap_if(swaps, &a[j * n + near], &a[other * n + j]);
        SPAN(j, other + 1, n) swap_if(swaps, &a[j * n + near], &a[j * n + other]);
        swap_if(swaps, &a[near * n + near], &a[other * n + other]);
    }
}

/* Subtracts column k times `row` from what lies below and beyond it. */
FN void subtract_outer_product(int n, real *a, int k, const real *restrict row) {
    SPAN(i, k + 1, n) {
        const real factor = a[i * n + k];
        SPAN(j, k + 1, i + 1) a[i * n + j] -= factor * row[j];
    }
}

/* ---- LDL ---- */

typedef struct block_choice {
    mask is_pair;
    integer row;
} block_choice;

/* Lanes that are not open have no choice to make. */
FN block_choice choose_blocks(int n, real *a, int k, mask is_open) {
    const number alpha = (number)0.6403882032022076;
    const real own = magnitude(a[k * n + k]);
    real in_column = splat(0), in_row = splat(0), other = splat(0);
    integer row = splat_integer(k);
    SPAN(i, k + 1, n) {
        const real size = magnitude(a[i * n + k]);
        row = choose_integer(size > in_column, splat_integer(i), row), in_column = greater(size, in_column);
    }
    const mask is_small = is_open & (own < alpha * in_column);
    SPAN(i, k + 1, n) {
        const mask is_it = is_small & (row == i);
        if (!any(is_it)) continue;
        real largest = splat(0);
        SPAN(j, k, i) largest = greater(magnitude(a[i * n + j]), largest);
        SPAN(j, i + 1, n) largest = greater(magnitude(a[j * n + i]), largest);
        in_row = choose(is_it, largest, in_row), other = choose(is_it, magnitude(a[i * n + i]), other);
    }
    const mask swaps = is_small & is_not((own > 0) & (own >= alpha * in_column * (in_column / in_row)));
    return (block_choice){swaps & (other < alpha * in_row), choose_integer(swaps, row, splat_integer(k))};
}

/* A pair's elimination is two outer products, of which the second waits for the next step, so that the lanes
 * stay in step. Meanwhile its row is kept in `later`. Row k + 1 has no part in either. */
FN void divide_pairs(int n, real *a, int k, mask is_pair, real *row, real *later) {
    const real b = a[(k + 1) * n + k], p = a[k * n + k] / b, q = a[(k + 1) * n + k + 1] / b,
               t = 1 / (p * q - 1);
    row[k + 1] = choose(is_pair, splat(0), row[k + 1]);
    SPAN(i, k + 2, n) {
        const real x = row[i], y = later[i] = a[i * n + k + 1];
        a[i * n + k] = choose(is_pair, t * ((x * q - y) / b), a[i * n + k]);
        a[i * n + k + 1] = choose(is_pair, t * ((y * p - x) / b), y);
    }
}

FN mask quick_ldl(int n, real *a, integer *pivots, real *work) {
    real *row = work, *later = row + n;
    mask is_open = everywhere(true), is_singular = everywhere(false);
    EACH(k, n) {
        const block_choice c = choose_blocks(n, a, k, is_open);
        swap_lines(n, a, k, k, choose_integer(c.is_pair, splat_integer(k), c.row));
        swap_lines(n, a, k, k + 1, choose_integer(c.is_pair, c.row, splat_integer(k)));
        pivots[k] =
            choose_integer(is_open, choose_integer(c.is_pair, ~c.row, c.row), pivots[GREATER(k - 1, 0)]);
        const mask is_single = is_open & is_not(c.is_pair);
        is_singular |= is_single & (a[k * n + k] == 0);
        SPAN(i, k + 1, n) {
            const real x = a[i * n + k];
            row[i] = choose(is_open, x, later[i]), a[i * n + k] = choose(is_single, x / a[k * n + k], x);
        }
        if (any(c.is_pair)) divide_pairs(n, a, k, c.is_pair, row, later);
        subtract_outer_product(n, a, k, row);
        is_open = is_not(c.is_pair);
    }
    return is_not(is_singular) & is_finite_triangle(n, a);
}

/* ---- Pivoted Cholesky ---- */

/* Clears what remains, which must be within the slack. */
FN mask clear_remainder(int n, real *a, integer rank, real slack) {
    mask is_small = everywhere(true);
    EACH(i, n)
        EACH(j, i + 1) {
            is_small &= (rank > j) | (magnitude(a[i * n + j]) <= slack);
            a[i * n + j] = choose(rank > j, a[i * n + j], splat(0));
        }
    return is_small;
}

FN mask quick_pivoted_cholesky(int n, double atol, double rtol, real *a, integer *order, integer *rank,
                               real *row) {
    const number far = (number)0x1p60;
    real largest = splat(0);
    EACH(i, n) largest = greater(magnitude(a[i * n + i]), largest), order[i] = splat_integer(i);
    const real least = (number)atol + (number)rtol * largest;
    *rank = splat_integer(0);
    EACH(k, n) {
        real pivot = least;
        integer best = splat_integer(k);
        SPAN(i, k, n)
            best = choose_integer((*rank == k) & (a[i * n + i] > pivot), splat_integer(i), best),
            pivot = greater(a[i * n + i], pivot);
        const mask goes_on = (*rank == k) & (pivot > least);
        if (!any(goes_on)) break;
        *rank = choose_integer(goes_on, splat_integer(k + 1), *rank);
        swap_lines(n, a, 0, k, best);
        SPAN(i, k + 1, n) {
            const integer difference = (order[k] ^ order[i]) & (best == i);
            order[k] ^= difference, order[i] ^= difference;
        }
        const real diagonal = root(pivot), over = 1 / diagonal;
        a[k * n + k] = choose(goes_on, diagonal, a[k * n + k]);
        SPAN(i, k + 1, n) {
            row[i] = choose(goes_on, a[i * n + k] * over, splat(0));
            a[i * n + k] = choose(goes_on, row[i], a[i * n + k]);
        }
        subtract_outer_product(n, a, k, row);
    }
    const real slack = least + (number)(100 * GREATER(n, 8)) * EPS * largest;
    return (largest > 1 / far) & (largest < far) & clear_remainder(n, a, *rank, slack);
}
