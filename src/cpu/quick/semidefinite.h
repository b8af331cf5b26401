/* Pivoted Cholesky of real matrices, left-looking. math/crew/pivoted_cholesky.h has the same method, with
 * every care. The diagonal holds what remains of it. */
#pragma once
#include "cpu/quick/symmetric.h"

/* One column's step. In a lane that has ended, the column is what remains, which must be within the slack. */
typedef struct column_step {
    int k, terms;
    mask goes_on;
    real over, slack;
} column_step;

/* For `count` rows from `top` on. */
FN mask form_column(lane_matrix a, column_step s, int top, int count) {
    real sum[DEPTH];
    mask is_small = everywhere(true);
    EACH(t, count) sum[t] = *entry(a, top + t, s.k);
    for (int j = 0; j < s.terms; j++)
        EACH(t, count) sum[t] -= *entry(a, top + t, j) * *entry(a, s.k, j);
    EACH(t, count) {
        const real x = *entry(a, top + t, s.k) = choose(s.goes_on, sum[t] * s.over, splat(0));
        *entry(a, top + t, top + t) -= x * x, is_small &= magnitude(sum[t]) <= s.slack;
    }
    return s.goes_on | is_small;
}

/* Swaps row and column k with `best`, in the order too. */
static __attribute__((noinline)) void bring_pivot(real *data, int n, int k, integer best, integer *order,
                                                  real *line) {
    const lane_matrix a = matrix_at(data, n, n, false);
    real diagonal = *entry(a, k, k);
    integer own = order[k], at = splat_integer(k);
    line[k] = diagonal;
    for (int i = k + 1; i < n; i++) {
        const integer difference = (own ^ order[i]) & (best == (at += 1));
        own ^= difference, order[i] ^= difference, line[i] = *entry(a, i, k);
    }
    turns rows;
    list_turns(a, k, best, 0, &rows),
        swap_with_rows(a, k, &rows, everywhere(true), line, &diagonal, entry(a, k, 0));
    *entry(a, k, k) = diagonal, order[k] = own;
    for (int i = k + 1; i < n; i++) *entry(a, i, k) = line[i];
}

/* It needs the pitch of matrix_at(), and n of work. */
FN mask quick_pivoted_cholesky(lane_matrix a, const crew_parameters *p, integer *order, integer *rank,
                               real *work, traffic *memory) {
    const int n = a.rows;
    const number far = (number)0x1p60;
    real largest = splat(0);
    for (int i = 0; i < n; i++)
        largest = greater(magnitude(*entry(a, i, i)), largest), order[i] = splat_integer(i);
    const real least = (number)p->atol + (number)p->rtol * largest;
    column_step s = {.goes_on = everywhere(true),
                     .slack = least + (number)(100 * GREATER(n, 8)) * EPS * largest};
    mask is_sound = (largest > 1 / far) & (largest < far);
    *rank = splat_integer(0);
    for (int k = 0; k < n; s.k = ++k) {
        keep_fetching(memory);
        real pivot = least;
        integer best = splat_integer(k), at = best;
        for (int i = k; i < n; i++, at += 1)
            best = choose_integer(*entry(a, i, i) > pivot, at, best), pivot = greater(*entry(a, i, i), pivot);
        s.goes_on &= pivot > least, *rank -= s.goes_on;
        const real diagonal = root(pivot);
        s.over = 1 / diagonal;
        if (any(s.goes_on)) s.terms = k, bring_pivot(a.data, n, k, best, order, work);
        is_sound &= s.goes_on | (magnitude(*entry(a, k, k)) <= s.slack);
        *entry(a, k, k) = choose(s.goes_on, diagonal, splat(0));
        int top = k + 1;
        for (; top + DEPTH <= n; top += DEPTH) is_sound &= form_column(a, s, top, DEPTH);
        for (; top < n; top++) is_sound &= form_column(a, s, top, 1);
        s.terms += any(s.goes_on);
    }
    return is_sound;
}
