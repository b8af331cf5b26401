/* The inverse by Gauss-Jordan elimination in place, with LU's pivots. Each step turns one column of A into
 * the column of the inverse that belongs to the pivot's row, so a finished window goes to the back of its
 * owner's registers. Rows are divided by their pivots last. */
#pragma once
#include "kernels/team_lu.h"

typedef struct ALIGNED(16) team_memory {
    lu_memory lu;
    unsigned slots[TEAM_WARPS];
} team_memory;

typedef struct ALIGNED(16) block_memory {
    char team[BLOCK_ITEMS][TEAM_BYTES(team_memory)];
} block_memory;

FN void rotate_windows(share a) {
    EACH(u, LINES) {
        scalar first[WINDOW];
        EACH(t, WINDOW) first[t] = a[u][t];
        EACH(t, OWN) a[u][t] = t + WINDOW < OWN ? a[u][(t + WINDOW) % OWN] : first[t % WINDOW];
    }
}

FN void update_other_columns(share a, int base, int n, bool skips_last, row_state *own, lu_memory *m) {
    take_multipliers(base, own, m);
    warp_sync();
    WINDOW_STEPS(s) {
        if (base + s >= n) continue;
        scalar *row = &m->factors.at[base + s][own_part() * WINDOW];
        publish_entries(a, 0, OWN - WINDOW, base + s, own, row);
        if (!skips_last) publish_entries(a, OWN - WINDOW, OWN, base + s, own, row);
        warp_sync();
        subtract_entries(a, 0, OWN - WINDOW, s, own, row);
        if (!skips_last) subtract_entries(a, OWN - WINDOW, OWN, s, own, row);
        next_multipliers(own);
    }
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    enum { A, X };
    team_memory *team = (team_memory *)memory->team[team_number()];
    lu_memory *m = &team->lu;
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    const int n = (int)r->operand[A].rows;
    bool bad = team_greatest(is_nan(load_tile(r, A, member, PLAN_LU, &m->factors)), team->slots);

    share a;
    row_state own = begin_elimination(a, n, GAUSS_JORDAN, m);
    ROLLED for (int base = 0; base < n; base += WINDOW) {
        if (owns_window(base)) factor_window(a, base, n, GAUSS_JORDAN, &own, m), rotate_windows(a);
        share_multipliers(base, &own, m);
        if (hurries(base, n))
            update_first_window(a, base, own_part() * WINDOW, &own, m);
        else
            OWED_WINDOWS(at, base) update_other_columns(a, at, n, owns_window(base), &own, m);
    }
    int *source = m->pivots; /* the row that went to each place */
    if (own_part() == 0)
        EACH(u, LINES) source[own.place[u] < 0 ? row_of(u) : own.place[u]] = row_of(u);
    team_sync();

    unsigned from_end = 0;
    const int first = first_column_after((n - 1) / WINDOW * WINDOW);
    EACH(u, LINES) {
        const int place = own.place[u];
        if (place < 0) continue;
        const divisor d = make_divisor(PARTS > 1 ? m->side[place] : own.pivot[u]);
        if (rough_size(d.value) == 0) from_end = GREATER(from_end, (unsigned)(ORDER - place));
        EACH(t, OWN) {
            int k = (int)((unsigned)(first + offset_of(t - t % WINDOW)) % ORDER) + t % WINDOW;
            m->factors.at[place][source[k]] = divided(a[u][t], d);
        }
    }
    from_end = group_max(from_end, DEPTH);
    int info = bad ? INFO_NOT_FINITE : from_end ? ORDER - (int)from_end + 1 : INFO_FINE;
    team_sync();
    if (is_spare) return;
    store_tile(r, X, member, info != 0, &m->factors);
    if (team_rank() == 0) store_info(r, member, info);
}
