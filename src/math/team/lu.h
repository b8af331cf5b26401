/* P A = L U, right-looking, and A X = B by those factors. */
#pragma once
#include "math/team/elimination.h"
#include "math/team/substitute.h"

/* Makes the window's swaps in the columns before it, and adds its own multipliers there. */
FN void extend_lower_factor(team t, share a, int base, int steps, const row_state *own, const lu_memory *m) {
    const int end = LESSER(base + WINDOW, steps);
    ROLLED for (int j = own_depth(t); j < base; j += t.depth) {
        ROLLED for (int k = base; k < end; k++) {
            swap_if(true, cell(m->factors, k, j), cell(m->factors, m->pivots[k], j));
        }
    }
    EACH(u, t.lines)
        if (own->place[u] >= end)
            EACH(c, WINDOW) window_at(m->factors, own->place[u], base)->at[c] = a[u][c];
}

/* A window's steps on a thread's entries, the first of which is in column `first`. The first `sure` are in
 * the matrix all through the phase, and the `unsure` windows after them may be. */
FN void update_later_columns(team t, share a, team_phase phase, int base, int steps, int first, lu_goal goal,
                             scalar *side, row_state *own, const lu_memory *m) {
    const int sure = t.own - phase.done - phase.entries, unsure = phase.entries / WINDOW - (t.parts == 1);
    const bool has_side = side && own_warp(t) == 0;
    take_multipliers(t, base, own, m);
    WINDOW_STEPS(s, t) {
        const int k = base + s;
        if (skips_step(goal, k, steps)) continue;
        scalar *row = cell(m->factors, k, first);
        publish_entries(t, a, 0, sure, k, own, row);
        EACH(w, unsure)
            if (first + column_offset(t, sure + w * WINDOW) < t.order)
                publish_entries(t, a, sure + w * WINDOW, sure + (w + 1) * WINDOW, k, own, row);
        if (has_side)
            EACH(u, t.lines)
                if (own->place[u] == k) *beside_row(t, k, m) = side[u];
        warp_sync();
        subtract_entries(t, a, 0, sure, s, own, row);
        EACH(w, unsure)
            if (first + column_offset(t, sure + w * WINDOW) < t.order)
                subtract_entries(t, a, sure + w * WINDOW, sure + (w + 1) * WINDOW, s, own, row);
        if (has_side)
            EACH(u, t.lines) side[u] = sub_product(side[u], multiplier(t, own, u, s), *beside_row(t, k, m));
        next_multipliers(t, own);
    }
}

/* Factors the tile in place. `side`, if given, has an entry for each of the thread's rows, and is eliminated
 * beside the factors. */
FN void eliminate_tile(team t, int rows, int cols, lu_goal goal, scalar *side, const lu_memory *m) {
    const int most_phases = IS_COMPLEX && t.order == 128 ? 2 : 4; /* for compile time */
    const int phases = LESSER(most_phases, t.own / WINDOW), steps = LESSER(rows, cols);
    share a;
    row_state own = begin_elimination(t, a, rows, goal, m);
    EACH(p, phases) {
        const team_phase phase = nth_phase(t, p, phases);
        WINDOWS(base, phase, steps) {
            const int first = first_column_after(t, base);
            if (owns_window(t, base)) {
                factor_window(t, a, base, steps, goal, &own, m);
                if (goal >= BOTH_FACTORS) extend_lower_factor(t, a, base, steps, &own, m);
                EACH(u, t.lines)
                    EACH(e, t.own - phase.done - WINDOW) a[u][e] = a[u][e + WINDOW];
            }
            share_multipliers(t, base, &own, m);
            if (hurries(t, base, steps)) {
                update_first_window(t, a, base, first, &own, m);
                continue;
            }
            ROLLED for (int owed = first_owed_window(t, base); owed <= base; owed += WINDOW) {
                update_later_columns(t, a, phase, owed, steps, first, goal, side, &own, m);
            }
        }
    }
    team_sync(t);
}

/* U x = y for the right-hand side that the elimination has left beside the factors. One warp does it. */
FN void solve_eliminated_side(team t, int n, const lu_memory *m, share x) {
    EACH(u, t.lines) x[u][0] = row_of(t, u) < n ? *beside_row(t, row_of(t, u), m) : constant(0);
    sweep_triangle(t, n, m->factors, true, PLAN_UPPER, 1, x);
}

/* The full tile `a`, n x n, becomes its factors, and b, n x k, becomes X. k must be a constant. Returns the
 * status. Whatever overflows on the way is INFO_OVERFLOW: A is gone, so there is no second try. */
FN int team_solve(team t, int n, int k, tile a, tile b, char *work) {
    const lu_memory m = take_lu_memory(t, a, &work);
    trim_tile(t, n, PLAN_LU, a);
    const bool is_matrix_finite = is_finite_tile(t, n, n, a, m.slots);
    const bool is_side_finite = is_finite_tile(t, n, k, b, m.slots);
    eliminate_tile(t, n, n, BOTH_FACTORS, (scalar *)0, &m);
    const int singular = first_zero_on_diagonal(t, a, n);
    substitute_in_tile(t, n, k, a, PLAN_LU, m.pivots, b);
    const bool is_solution_finite = is_finite_tile(t, n, k, b, m.slots);
    const int info = !is_matrix_finite    ? INFO_NOT_FINITE
                     : singular           ? singular
                     : !is_side_finite    ? INFO_NOT_FINITE
                     : is_solution_finite ? INFO_FINE
                                          : INFO_OVERFLOW;
    finish_tile(t, info != INFO_FINE, n, k, b);
    return info;
}
