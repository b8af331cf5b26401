/* Solves with the triangles in a full tile. Each warp takes its own right-hand sides, `sides` at a time, and
 * each thread its own rows of those. */
#pragma once
#include "math/scalar/divisor.h"
#include "math/scalar/transposition.h"
#include "math/team/rows.h"

enum { MOST_SIDES = 8 };

/* The rows of the input that the swaps bring to a thread's own. With no pivots, those themselves. */
FN void find_sources(team t, int n, const int *pivots, int *source) {
    EACH(u, t.lines) source[u] = row_of(t, u);
    UNROLL_BY_4 for (int k = pivots ? n - 1 : -1; k >= 0; k--) {
        EACH(u, t.lines) source[u] = AFTER_SWAP(source[u], k, pivots[k]);
    }
}

/* Takes x_k times its factors from the rows that are still open. Row k is in the given line. */
FN void take_solved(team t, int k, int line, bool upper, bool unit, divisor d, const scalar *factor,
                    int sides, share x) {
    scalar solved[MOST_SIDES];
    EACH(c, sides) solved[c] = x[line][c];
    if (!unit)
        EACH(c, sides) solved[c] = divided(solved[c], d);
    EACH(c, sides) solved[c] = from_holder(t, solved[c], k);
    SPAN(u, upper ? 0 : line, upper ? line + 1 : t.lines)
        if (u != line || (upper ? row_of(t, u) < k : row_of(t, u) > k))
            EACH(c, sides) x[u][c] = sub_product(x[u][c], factor[u], solved[c]);
}

/* A row's entries of x stand still once their step has come, and are divided at the end. For one right-hand
 * side reading the triangle is most of the work, so it is read a window at a time. The tile must hold an
 * upper triangle even if the plan mirrors it. */
FN void sweep_triangle(team t, int n, tile a, bool upper, int plan, int sides, share x) {
    const int at_once = sides == 1 ? WINDOW : 1;
    const bool unit = plan & (upper ? PLAN_UPPER_UNIT : PLAN_LOWER_UNIT);
    EACH(turn, t.lines) {
        const int line = upper ? t.lines - 1 - turn : turn, i = row_of(t, line);
        const int count = (LESSER(n - line * t.depth, t.depth) + at_once - 1) / at_once;
        const scalar diagonal = upper && plan & PLAN_MIRROR ? conjugate(*cell(a, i, i)) : *cell(a, i, i);
        const divisor d = make_divisor(unit ? constant(1) : diagonal);
        ROLLED for (int group = 0; group < count; group++) {
            const int base = line * t.depth + (upper ? count - 1 - group : group) * at_once;
            scalar factor[WINDOW][MOST_LINES];
            SPAN(u, upper ? 0 : line, upper ? line + 1 : t.lines)
                EACH(s, at_once)
                    factor[s][u] =
                        at_once == 1 ? *cell(a, row_of(t, u), base) : window_at(a, row_of(t, u), base)->at[s];
            EACH(step, at_once) {
                const int s = upper ? at_once - 1 - step : step;
                if (base + s < n) take_solved(t, base + s, line, upper, unit, d, factor[s], sides, x);
            }
        }
        EACH(c, sides) x[line][c] = divided(x[line][c], d);
    }
}

FN void sweep_triangles(team t, int n, tile a, int plan, int sides, share x) {
    if (plan & PLAN_LOWER) sweep_triangle(t, n, a, false, plan, sides, x);
    if (plan & PLAN_UPPER) sweep_triangle(t, n, a, true, plan, sides, x);
}

/* b, n x k, becomes X, for a plan that neither conjugates nor swaps last. k must be a constant. */
FN void substitute_in_tile(team t, int n, int k, tile a, int plan, const int *pivots, tile b) {
    const int sides = LESSER(k, MOST_SIDES);
    int source[MOST_LINES];
    find_sources(t, n, pivots, source);
    ROLLED for (int left = own_warp(t) * sides; left < k; left += t.parts * sides) {
        share x;
        EACH(u, t.lines)
            EACH(c, sides)
                x[u][c] = row_of(t, u) < n && left + c < k ? *cell(b, source[u], left + c) : constant(0);
        warp_sync();
        sweep_triangles(t, n, a, plan, sides, x);
        EACH(u, t.lines)
            EACH(c, sides)
                if (row_of(t, u) < n && left + c < k) *cell(b, row_of(t, u), left + c) = x[u][c];
    }
}
