/* The inverse by Gauss-Jordan elimination in place, with LU's pivots. That keeps every thread busy and is as
 * accurate for an inverse, though it would not be backward stable for a solve. Each step turns one column of
 * A into the column of the inverse that belongs to the pivot's row, so a finished window goes to the back of
 * its owner's registers. Rows are divided by their pivots last. */
#pragma once
#include "math/team/elimination.h"

FN void rotate_windows(team t, share a) {
    EACH(u, t.lines) {
        scalar first[WINDOW];
        EACH(e, WINDOW) first[e] = a[u][e];
        EACH(e, t.own) a[u][e] = e + WINDOW < t.own ? a[u][(e + WINDOW) % t.own] : first[e % WINDOW];
    }
}

FN void update_other_columns(team t, share a, int base, int n, bool skips_last, row_state *own,
                             const lu_memory *m) {
    const int last = t.own - WINDOW;
    take_multipliers(t, base, own, m);
    warp_sync();
    WINDOW_STEPS(s, t) {
        if (s > 0 && base + s >= n) continue; /* with no way round step 0, the rotation costs no moves */
        scalar *row = cell(m->factors, base + s, own_warp(t) * WINDOW);
        publish_entries(t, a, 0, last, base + s, own, row);
        if (!skips_last) publish_entries(t, a, last, t.own, base + s, own, row);
        warp_sync();
        subtract_entries(t, a, 0, last, s, own, row);
        if (!skips_last) subtract_entries(t, a, last, t.own, s, own, row);
        next_multipliers(t, own);
    }
}

/* Inverts the tile in place, and returns the first step whose pivot is zero, counted from 1; or 0. `poison`
 * becomes NaN unless the thread's part of the inverse is finite. The tile is whole after the next barrier. */
FN int invert_tile(team t, int n, const lu_memory *m, real *poison) {
    share a;
    row_state own = begin_elimination(t, a, n, GAUSS_JORDAN, m);
    ROLLED for (int base = 0; base < n; base += WINDOW) {
        if (owns_window(t, base)) factor_window(t, a, base, n, GAUSS_JORDAN, &own, m), rotate_windows(t, a);
        share_multipliers(t, base, &own, m);
        if (hurries(t, base, n)) {
            update_first_window(t, a, base, own_warp(t) * WINDOW, &own, m);
            continue;
        }
        ROLLED for (int owed = first_owed_window(t, base); owed <= base; owed += WINDOW) {
            update_other_columns(t, a, owed, n, owns_window(t, base), &own, m);
        }
    }
    int *source = m->pivots; /* the row that went to each place */
    if (own_warp(t) == 0)
        EACH(u, t.lines) source[own.place[u] < 0 ? row_of(t, u) : own.place[u]] = row_of(t, u);
    team_sync(t);

    unsigned mark = 0;
    const int first = first_column_after(t, (n - 1) / WINDOW * WINDOW);
    EACH(u, t.lines) {
        const int place = own.place[u];
        if (place < 0) continue;
        const divisor d = make_divisor(t.parts > 1 ? *beside_row(t, place, m) : own.pivot[u]);
        if (rough_size(d.value) == 0) mark = GREATER(mark, (unsigned)(t.order - place));
        EACH(e, t.own) {
            int k = (int)((unsigned)(first + column_offset(t, e - e % WINDOW)) % t.order) + e % WINDOW;
            *poison = poisoned(*poison, *cell(m->factors, place, source[k]) = divided(a[u][e], d));
        }
    }
    return first_marked_step(t, mark);
}

/* The full tile `a`, n x n, becomes its inverse. The status and the workspace are those of team_solve(). */
FN int team_inverse(team t, int n, tile a, char *work) {
    const lu_memory m = take_lu_memory(t, a, &work);
    real poison = 0;
    trim_tile(t, n, PLAN_LU, a);
    const bool is_finite = is_finite_tile(t, n, n, a, m.slots);
    const int singular = invert_tile(t, n, &m, &poison);
    const bool overflows = team_greatest(t, is_nan(poison), m.slots);
    const int info = !is_finite  ? INFO_NOT_FINITE
                     : singular  ? singular
                     : overflows ? INFO_OVERFLOW
                                 : INFO_FINE;
    finish_tile(t, info != INFO_FINE, n, n, a);
    return info;
}
