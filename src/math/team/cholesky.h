/* A = L L^H from A's lower triangle, right-looking. The owner of a window factors it into the tile, and then
 * every warp takes those four columns from its later ones. The diagonal holds the pivots until the end. */
#pragma once
#include "math/team/rows.h"

#define CHOLESKY_WORK_BYTES(parts) ROOM(unsigned, parts)

/* `top` is the line that holds the window's diagonal. Each thread factors that corner for itself, so that no
 * step waits for a shuffle. */
FN void factor_definite_window(team t, share a, int base, int top, tile l) {
    scalar corner[WINDOW][WINDOW];
    EACH(s, WINDOW)
        SPAN(i, s, WINDOW) corner[i][s] = from_holder(t, a[top][s], base + i);
    EACH(s, WINDOW) {
        const real pivot = re(corner[s][s]), over = any_inverse_root(pivot);
        SPAN(i, s + 1, WINDOW) corner[i][s] = scaled(corner[i][s], over);
        SPAN(u, top, t.lines) a[u][s] = scaled(a[u][s], over);
        SPAN(c, s + 1, WINDOW) {
            const scalar mirrored = conjugate(corner[c][s]);
            SPAN(i, c, WINDOW) corner[i][c] = sub_product(corner[i][c], corner[i][s], mirrored);
            SPAN(u, top, t.lines) a[u][c] = sub_product(a[u][c], a[u][s], mirrored);
        }
        if (row_of(t, top) <= base + s) a[top][s] = from_real(row_of(t, top) == base + s ? pivot : 0);
    }
    SPAN(u, top, t.lines)
        EACH(s, WINDOW) window_at(l, row_of(t, u), base)->at[s] = a[u][s];
}

/* Whether entry e of line u can be on or below the diagonal during a phase. */
FN bool can_be_lower(team t, team_phase phase, int u, int e) {
    return phase.first + column_offset(t, e) < (u + 1) * t.depth;
}

FN void subtract_window(team t, share a, int base, team_phase phase, tile l) {
    const int first = first_column_after(t, base), live = t.own - phase.done;
    row_window own[MOST_LINES];
    SPAN(u, phase.line, t.lines) own[u] = *window_at(l, row_of(t, u), base);
    EACH(e, live - (t.parts == 1 ? WINDOW : 0)) {
        const int start = first + column_offset(t, e - e % WINDOW);
        const row_window other =
            e < live - phase.entries
                ? *window_at(rows_from(l, first), column_offset(t, e), base)
                : *window_at(rows_from(l, LESSER(start, t.order - WINDOW)), e % WINDOW, base);
        EACH(s, WINDOW)
            SPAN(u, phase.line, t.lines)
                if (can_be_lower(t, phase, u, e))
                    a[u][e] = sub_product(a[u][e], own[u].at[s], conjugate(other.at[s]));
    }
}

/* Factors a tile in place, and returns the first step whose pivot is not positive and finite, counted from 1;
 * or 0. Above the windows that hold its diagonal, the tile must be zero. */
FN int factor_definite_tile(team t, int n, tile l, unsigned *slots) {
    const int phases = LESSER(8, t.own / WINDOW);
    share a;
    take_share(t, l, a);
    EACH(p, phases) {
        const team_phase phase = nth_phase(t, p, phases);
        WINDOWS(base, phase, n) {
            if (owns_window(t, base)) {
                factor_definite_window(t, a, base, phase.line, l);
                SPAN(u, phase.line, t.lines)
                    EACH(e, t.own - WINDOW)
                        if (can_be_lower(t, phase, u, e + WINDOW)) a[u][e] = a[u][e + WINDOW];
            }
            team_sync(t);
            subtract_window(t, a, base, phase, l);
        }
    }

    team_sync(t);
    unsigned from_end = 0;
    for (int i = team_rank(t); i < n; i += t.threads) {
        real pivot = re(*cell(l, i, i));
        *cell(l, i, i) = from_real(root(pivot));
        if (!(pivot > 0 && pivot < infinity()) && !from_end) from_end = n - i;
    }
    from_end = team_greatest(t, from_end, slots);
    return from_end ? n - (int)from_end + 1 : INFO_FINE;
}

/* The full tile `a`, n x n, becomes L. Returns the status. */
FN int team_cholesky(team t, int n, tile a, char *work) {
    unsigned *slots = TAKE(&work, unsigned, t.parts);
    trim_tile(t, n, PLAN_LOWER | PLAN_REAL_DIAGONAL, a);
    const bool is_finite = is_finite_tile(t, n, n, a, slots);
    const int indefinite = factor_definite_tile(t, n, a, slots),
              info = is_finite ? indefinite : INFO_NOT_FINITE;
    finish_tile(t, info != INFO_FINE, n, n, a);
    return info;
}
