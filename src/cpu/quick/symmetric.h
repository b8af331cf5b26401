/* Symmetric matrices in lanes, of which the lower triangle is kept, with another pivot in each lane. No
 * loop's length depends on the pivots: a processor could not foresee that, and would then miss the ends of
 * the other loops too. */
#pragma once
#include "cpu/quick/panels.h"

/* Some rows of the whole matrix, which are walked together: along to the diagonal, and from there down. */
typedef struct walk {
    int row[DEPTH];
    mask lanes[DEPTH]; /* that have chosen it */
    char *at[DEPTH];
} walk;

/* The rows below k that the lanes have chosen take a turn each, as do all of them if they are fewer. */
typedef struct turns {
    int count; /* of walks */
    walk of[LANES / DEPTH];
} turns;

/* The walks start in column `first`. A lane that has chosen row k is in none. */
FN void list_turns(lane_matrix a, int k, integer rows, int first, turns *all) {
    const int below = a.rows - 1 - k;
    mask is_waiting = everywhere(true);
    all->count = LANES == DEPTH ? 1 : (LESSER(below, LANES) + DEPTH - 1) / DEPTH;
    for (int n = 0; n < all->count; n++)
        EACH(t, DEPTH) {
            walk *w = &all->of[n];
            const int turn = n * DEPTH + t;
            const int row = LANES > DEPTH && below <= LANES ? a.rows - 1 - turn : (int)rows[turn];
            w->row[t] = GREATER(row, k + 1), w->at[t] = (char *)entry(a, w->row[t], first);
            w->lanes[t] = is_waiting & (rows == w->row[t]), is_waiting ^= w->lanes[t];
        }
}

/* Gives the entry in column j. */
FN real *step_on(lane_matrix a, walk *w, int t, int j) {
    real *own = (real *)w->at[t];
    index64 step = sizeof(real);
    __asm__("" : "+r"(step)); /* else gcc would branch */
    w->at[t] += j < w->row[t] ? step : a.pitch * (index64)sizeof(real);
    return own;
}

FN void exchange_in(mask lanes, real *a, real *b) {
    const real kept = *a, other = *b;
    *a = pick(lanes, other, kept), *b = pick(lanes, kept, other);
}

/* In some lanes, swaps `line`, from column k on, and `diagonal` with those of the rows. The line's own entry
 * in such a row is shared by both, and stays. Up to column k, `before` is swapped if it is given. */
FN void swap_with_rows(lane_matrix a, int k, const turns *all, mask swaps, real *line, real *diagonal,
                       real *before) {
    for (int n = 0; n < all->count; n++) {
        walk w = all->of[n];
        EACH(t, DEPTH) w.lanes[t] &= swaps;
        for (int j = 0; before && j < k; j++) {
            real held = before[j];
            EACH(t, DEPTH) exchange_in(w.lanes[t], &held, (real *)w.at[t]), w.at[t] += sizeof(real);
            before[j] = held;
        }
        for (int j = k; j < a.cols; j++) {
            real held = line[j];
            EACH(t, DEPTH) exchange_in(w.lanes[t], &held, step_on(a, &w, t, j));
            line[j] = held;
        }
        EACH(t, DEPTH) {
            real corner = *entry(a, w.row[t], w.row[t]);
            exchange_in(w.lanes[t], &corner, &line[w.row[t]]), exchange_in(w.lanes[t], &corner, diagonal);
            *entry(a, w.row[t], w.row[t]) = corner;
        }
    }
}
