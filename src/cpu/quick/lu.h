/* LU with partial pivoting, right-looking, and substitution with its factors. Each sum takes its terms in the
 * order of math/lane/lu.h. So a repeated row cancels exactly, and when one right-hand side sends its matrix
 * there, the others keep their bits. */
#pragma once
#include "cpu/quick/panels.h"

typedef struct lu_factors {
    lane_matrix a;
    integer *pivots;
    real *over; /* the inverses of U's diagonal */
} lu_factors;

/* The search for a pivot carries its row along, and elimination leaves row k in that one's place. */
FN mask eliminate_in_panel(lu_factors f, lane_matrix panel, int k, int t) {
    real old[DEPTH], top[DEPTH], best = magnitude(*entry(panel, k, t));
    integer pivot = splat_integer(k);
    EACH(c, panel.cols) top[c] = old[c] = *entry(panel, k, c);
    for (int i = k + 1; i < panel.rows; i++) {
        const real *row = entry(panel, i, 0), size = magnitude(row[t]);
        EACH(c, panel.cols) top[c] = choose(size > best, row[c], top[c]);
        pivot = choose_integer(size > best, splat_integer(i), pivot), best = greater(size, best);
    }
    const real over = 1 / top[t];
    f.pivots[k] = pivot, f.over[k] = over;
    EACH(c, panel.cols) *entry(panel, k, c) = top[c];
    for (int i = k + 1; i < panel.rows; i++) {
        real row[DEPTH];
        EACH(c, panel.cols) row[c] = choose(pivot == i, old[c], *entry(panel, i, c));
        row[t] = quotient_by(row[t], top[t], over);
        EACH(c, panel.cols) *entry(panel, i, c) = c > t ? row[c] - row[t] * top[c] : row[c];
    }
    return is_moderate(best);
}

/* A panel's swaps. Those of other rows than its own involve only the few that are listed. */
typedef struct swaps {
    const integer *pivots;
    int count, row[LANE_LARGEST];
} swaps;

FN void list_swaps(const integer *pivots, lane_matrix panel, int k, swaps *s) {
    int count = 0;
    for (int i = k + panel.cols; i < panel.rows; i++) {
        mask is_pivot = everywhere(false);
        EACH(t, panel.cols) is_pivot |= pivots[t] == i;
        s->row[count] = i, count += panel.rows <= LANES || any(is_pivot);
    }
    s->pivots = pivots, s->count = count;
}

/* Makes them all in one pass. Each row meets the panel's own rows in their order, which are held meanwhile.
 */
FN void swap_in_slice(lane_matrix slice, int k, int depth, const swaps *s, tile held) {
    integer pivots[DEPTH];
    EACH(t, depth) pivots[t] = s->pivots[t];
    load_tile(slice, k, depth, held);
    EACH(below, depth)
        EACH(t, below)
            EACH(c, slice.cols) swap_if_pivot(pivots[t], k + below, &held[t][c], &held[below][c]);
    for (int listed = 0, count = s->count; listed < count; listed++) {
        const int i = s->row[listed];
        tile row;
        load_tile(slice, i, 1, row);
        EACH(t, depth)
            EACH(c, slice.cols) swap_if_pivot(pivots[t], i, &held[t][c], &row[0][c]);
        store_tile(slice, i, 1, row);
    }
}

/* `over` has the inverses of the diagonal, or is NULL for a diagonal of ones. */
FN void substitute_down(lane_matrix slice, lane_matrix panel, int k, const swaps *first, const real *over) {
    tile x;
    first ? swap_in_slice(slice, k, panel.cols, first, x) : load_tile(slice, k, panel.cols, x);
    EACH(t, panel.cols)
        EACH(c, slice.cols) {
            EACH(s, t) x[t][c] -= *entry(panel, k + t, s) * x[s][c];
            if (over) x[t][c] = plain_zero(quotient_by(x[t][c], *entry(panel, k + t, t), over[k + t]));
        }
    store_tile(slice, k, panel.cols, x);
    subtract_panel(slice, panel, x, k + panel.cols, slice.rows, false);
}

FN void substitute_up(lane_matrix slice, lane_matrix panel, int k, const real *over) {
    tile x;
    load_tile(slice, k, panel.cols, x);
    DOWN(t, panel.cols - 1, 0)
        EACH(c, slice.cols) {
            DOWN(s, panel.cols - 1, t + 1) x[t][c] -= *entry(panel, k + t, s) * x[s][c];
            if (over) x[t][c] = plain_zero(quotient_by(x[t][c], *entry(panel, k + t, t), over[k + t]));
        }
    store_tile(slice, k, panel.cols, x);
    subtract_panel(slice, panel, x, 0, k, true);
}

FN void only_swap(lane_matrix slice, int k, int depth, const swaps *s) {
    tile held;
    swap_in_slice(slice, k, depth, s, held), store_tile(slice, k, depth, held);
}

FN mask lu_step(lu_factors f, lane_matrix panel, int k, lane_matrix sides, bool keeps_l, traffic *memory) {
    mask is_sound = everywhere(true);
    swaps s;
    EACH(t, panel.cols) is_sound &= eliminate_in_panel(f, panel, k + t, t);
    list_swaps(f.pivots + k, panel, k, &s);
    FOR_SLICES(f.a, k + panel.cols, f.a.cols,
               (keep_fetching(memory), substitute_down(slice, panel, k, &s, NULL)));
    if (keeps_l) {
        FOR_SLICES(f.a, 0, k, only_swap(slice, k, panel.cols, &s));
        if (sides.cols) only_swap(columns(sides, 0, 1), k, panel.cols, &s);
    } else {
        FOR_SLICES(sides, 0, sides.cols, substitute_down(slice, panel, k, &s, NULL));
    }
    return is_sound;
}

/* The sides become L^-1 P B; or, if L is kept, P B for at most one. An entry that is not finite spoils a
 * pivot. */
FN mask quick_lu(lu_factors f, lane_matrix sides, bool keeps_l, traffic *memory) {
    mask is_sound = everywhere(true);
    FOR_PANELS(f.a, f.a.cols, is_sound &= lu_step(f, panel, k, sides, keeps_l, memory));
    return is_sound;
}

/* Each row of a solution enters all those above it, so the first shows whether any is not finite. */
FN void solve_slice(lu_factors f, lane_matrix slice, bool with_l, real *poison) {
    if (with_l) FOR_PANELS(f.a, f.a.cols, substitute_down(slice, panel, k, NULL, NULL));
    FOR_PANELS_BACKWARDS(f.a, f.a.cols, substitute_up(slice, panel, k, f.over));
    EACH(c, slice.cols) *poison += 0 * *entry(slice, 0, c);
}

/* x <- U^-1 x, or U^-1 L^-1 x. */
FN mask quick_substitute(lu_factors f, lane_matrix x, bool with_l) {
    real poison = splat(0);
    FOR_SLICES(x, 0, x.cols, solve_slice(f, slice, with_l, &poison));
    return poison == 0;
}
