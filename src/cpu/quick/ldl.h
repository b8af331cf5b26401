/* LDL of real matrices, and solving with it. math/crew/ldl.h has the same method and layout, with every care.
 */
#pragma once
#include "cpu/quick/symmetric.h"

/* The lanes between two steps. A pair's elimination is two outer products, of which the second waits for the
 * next step, so that the lanes stay in step. Its lane is then not open, and its row is kept in `later`. */
typedef struct ldl_progress {
    mask is_open, is_sound;
    real *row, *later; /* the first is a column as it was before its division */
} ldl_progress;

/* Of each lane's own row: the size of its diagonal entry, and the largest of the others from column k on. */
FN void measure_rows(lane_matrix a, int k, const turns *all, real *diagonal, real *others) {
    *diagonal = *others = splat(0);
    for (int n = 0; n < all->count; n++) {
        walk w = all->of[n];
        real *corner[DEPTH], kept[DEPTH], largest[DEPTH];
        EACH(t, DEPTH) corner[t] = entry(a, w.row[t], w.row[t]), kept[t] = *corner[t];
        EACH(t, DEPTH) largest[t] = *corner[t] = splat(0);
        for (int j = k; j < a.cols; j++)
            EACH(t, DEPTH) largest[t] = greater(largest[t], magnitude(*step_on(a, &w, t, j)));
        EACH(t, DEPTH) {
            *corner[t] = kept[t], *diagonal = pick(w.lanes[t], magnitude(kept[t]), *diagonal);
            *others = pick(w.lanes[t], largest[t], *others);
        }
    }
}

/* Swaps row and column k, or in a pair k + 1, with `far`. Below the block, that column is left in `line`. */
FN void swap_into_block(lane_matrix a, int k, mask is_pair, mask swaps, const turns *far, real *line) {
    real *first = entry(a, k, k), *shared = entry(a, k + 1, k), *second = shared + 1;
    real diagonal = pick(is_pair, *second, *first);
    line[k] = line[k + 1] = *shared;
    for (int i = k + 2; i < a.rows; i++) line[i] = pick(is_pair, *entry(a, i, k + 1), line[i]);
    swap_with_rows(a, k, far, swaps, line, &diagonal, NULL);
    *first = pick(is_pair, *first, diagonal), *second = pick(is_pair, diagonal, *second);
    *shared = pick(is_pair, line[k], line[k + 1]);
}

/* Chooses the blocks, swaps them into place, and gives the pivots. */
FN integer bring_blocks(lane_matrix a, int k, mask is_open, real *line) {
    const number alpha = (number)0.6403882032022076;
    const real own = magnitude(*entry(a, k, k));
    real in_column = splat(0), in_row, other;
    integer row = splat_integer(k), at = row;
    for (int i = k + 1; i < a.rows; i++) {
        const real size = magnitude(line[i] = *entry(a, i, k));
        at += 1, row = choose_integer(size > in_column, at, row), in_column = greater(size, in_column);
    }
    const mask is_small = is_open & (own < alpha * in_column);
    if (!any(is_small)) return splat_integer(k);
    turns far;
    list_turns(a, k, row, k, &far), measure_rows(a, k, &far, &other, &in_row);
    const mask swaps = is_small & is_not((own > 0) & (own >= alpha * in_column * (in_column / in_row)));
    const mask is_pair = swaps & (other < alpha * in_row);
    swap_into_block(a, k, is_pair, swaps & is_not(is_pair & (row == k + 1)), &far, line);
    return choose_integer(swaps, row, splat_integer(k)) ^ is_pair;
}

/* The columns below a block become L's. Row k + 1 has no part in a pair's products. */
FN void divide_by_blocks(lane_matrix a, int k, mask is_pair, ldl_progress *s) {
    const mask is_open = s->is_open, is_single = is_open & is_not(is_pair);
    const real own = *entry(a, k, k), b = *entry(a, k + 1, k);
    const real by = pick(is_pair, b, pick(is_open, own, splat(1))), over = 1 / by;
    const real p = own * over, q = *entry(a, k + 1, k + 1) * over, t = over / (p * q - 1);
    real *row = s->row, *later = s->later, *at = entry(a, k + 2, k);
    row[k + 1] = pick(is_single, b, pick(is_pair, splat(0), later[k + 1]));
    *entry(a, k + 1, k) = pick(is_single, quotient_by(b, own, over), b);
    for (int i = k + 2; i < a.rows; i++, at += a.pitch) {
        const real x = pick(is_pair, at[0], row[i]), y = row[i];
        row[i] = pick(is_open, x, later[i]), later[i] = y;
        at[0] = pick(is_pair, t * (x * q - y), quotient_by(x, by, over));
        at[1] = pick(is_pair, t * (y * p - x), at[1]);
    }
    s->is_sound &= is_moderate(magnitude(by)) & (0 * own == 0), s->is_open = is_not(is_pair);
}

/* Apart, so that gcc keeps its loops in registers. */
static __attribute__((noinline)) integer form_blocks(real *data, int n, int k, ldl_progress *s) {
    const lane_matrix a = matrix_at(data, n, n, false);
    const integer pivot = bring_blocks(a, k, s->is_open, s->row);
    return divide_by_blocks(a, k, pivot < 0, s), pivot;
}

/* This also works on the few entries of the slice that are just above the diagonal, to no effect. */
FN void subtract_outer_product(lane_matrix slice, int left, lane_matrix column, const real *row) {
    tile x;
    EACH(c, slice.cols) x[0][c] = row[left + c];
    subtract_panel(slice, column, x, left, slice.rows, false);
}

/* An entry that is not finite spoils the diagonal in its row. It needs the pitch of matrix_at(), and 2 n of
 * work. */
FN mask quick_ldl(lane_matrix a, integer *pivots, real *work, traffic *memory) {
    const int n = a.rows;
    ldl_progress s = {everywhere(true), everywhere(true), work, work + n};
    for (int i = 0; i < n; i++) s.later[i] = splat(0);
    for (int k = 0; k < n; k++) {
        keep_fetching(memory);
        const mask is_open = s.is_open;
        pivots[k] = k + 1 < n ? form_blocks(a.data, n, k, &s) : splat_integer(k);
        pivots[k] = choose_integer(is_open, pivots[k], pivots[GREATER(k - 1, 0)]);
        FOR_PARTS(slice, left, DEPTH, a, k + 1, n,
                  subtract_outer_product(slice, left, columns(a, k, 1), s.row));
    }
    const real last = *entry(a, n - 1, n - 1);
    return s.is_sound & (0 * last == 0) & (is_not(s.is_open) | (last != 0));
}

/* ---- Solving ---- */

/* L, and for each row k: whether a pair starts there, what is swapped then, and D's entry below. */
typedef struct ldl_factors {
    lane_matrix a;
    mask *starts_pair;
    integer *far;
    real *below;
} ldl_factors;

/* `far` comes with the pivots. Gives the lanes in which they can be LDL's, and D is finite. */
FN mask unpack_blocks(ldl_factors f) {
    const int n = f.a.rows;
    mask is_second = everywhere(false), is_sound = everywhere(true);
    integer before = splat_integer(0);
    real poison = splat(0);
    for (int k = 0; k < n; k++) {
        const integer pivot = f.far[k], row = pivot ^ (pivot < 0);
        const mask is_first = f.starts_pair[k] = (pivot < 0) & is_not(is_second);
        is_sound &= choose_integer(is_second, pivot == before, (row < n) & (row >= k - is_first));
        f.far[k] = row | is_second, f.below[k] = splat(0);
        if (k + 1 < n) swap_if(is_first, &f.below[k], entry(f.a, k + 1, k));
        poison += 0 * *entry(f.a, k, k) + 0 * f.below[k];
        before = pivot, is_second = is_first;
    }
    return is_sound & (poison == 0);
}

FN void swap_at_step(ldl_factors f, int k, real *x) {
    real held = choose(f.starts_pair[k], x[k + 1], x[k]);
    for (int i = k + 1; i < f.a.rows; i++) swap_if_pivot(f.far[k], i, &held, &x[i]);
    x[k] = choose(f.starts_pair[k], x[k], held), x[k + 1] = choose(f.starts_pair[k], held, x[k + 1]);
}

/* x <- D^-1 x */
FN void solve_blocks(ldl_factors f, real *x) {
    mask is_second = everywhere(false);
    for (int k = 0; k < f.a.rows; k++) {
        const int next = LESSER(k + 1, f.a.rows - 1);
        const mask is_first = f.starts_pair[k];
        const real b = f.below[k], over = 1 / choose(is_first, b, splat(1));
        const real p = *entry(f.a, k, k) * over, q = *entry(f.a, next, next) * over;
        const real u = x[k] * over, v = x[next] * over, by = choose(is_first, p * q - 1, p);
        x[next] = choose(is_first, (v * p - u) / by, x[next]);
        x[k] = choose(is_second, x[k], choose(is_first, u * q - v, u) / by), is_second = is_first;
    }
}

/* What is not finite in L spoils the solution. */
FN void quick_ldl_solve(ldl_factors f, real *x, traffic *memory) {
    const int n = f.a.rows;
    for (int k = 0; k + 1 < n; k++) {
        keep_fetching(memory), swap_at_step(f, k, x);
        const real own = x[k];
        for (int i = k + 1; i < n; i++) x[i] -= *entry(f.a, i, k) * own;
    }
    solve_blocks(f, x);
    for (int k = n - 2; k >= 0; k--) {
        real sum = x[k];
        for (int i = n - 1; i > k; i--) sum -= *entry(f.a, i, k) * x[i];
        x[k] = sum, swap_at_step(f, k, x);
    }
}
