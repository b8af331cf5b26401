/* A = L L^H from A's lower triangle. The owner of a window factors it into the tile, and then every warp
 * takes those four columns from its later ones. The diagonal holds the pivots until the end. */
#pragma once
#include "kernels/row_tile.h"

typedef struct ALIGNED(16) team_memory {
    tile factor;
    unsigned slots[2][TEAM_WARPS];
} team_memory;

typedef struct ALIGNED(16) block_memory {
    char team[BLOCK_ITEMS][TEAM_BYTES(team_memory)];
} block_memory;

/* `top` is the line that holds the window's diagonal. */
FN void factor_window(share a, int base, int top, tile *l) {
    EACH(s, WINDOW) {
        real pivot = re(from_holder(from_real(re(a[top][s])), base + s)), over = any_inverse_root(pivot);
        SPAN(u, top, LINES) a[u][s] = scaled(a[u][s], over);
        SPAN(c, s + 1, WINDOW) {
            scalar mirrored = conjugate(from_holder(a[top][s], base + c));
            SPAN(u, top, LINES) a[u][c] = sub_product(a[u][c], a[u][s], mirrored);
        }
        if (row_of(top) <= base + s) a[top][s] = from_real(row_of(top) == base + s ? pivot : 0);
    }
    SPAN(u, top, LINES)
        EACH(s, WINDOW) window_at(l, row_of(u), base)->at[s] = a[u][s];
}

/* Whether entry t of line u can be on or below the diagonal during a phase. */
FN bool matters(int phase, int u, int t) { return phase * PHASE_ORDER + offset_of(t) < (u + 1) * DEPTH; }

FN void take_window(share a, int base, int phase, int top, tile *l) {
    const int first = first_column_after(base), live = OWN - phase * PHASE_OWN;
    window own[LINES];
    SPAN(u, top, LINES) own[u] = *window_at(l, row_of(u), base);
    EACH(t, live - (PARTS == 1 ? WINDOW : 0)) {
        int start = first + offset_of(t - t % WINDOW);
        const window other =
            *window_at(l, (t < live - PHASE_OWN ? start : LESSER(start, ORDER - WINDOW)) + t % WINDOW, base);
        EACH(s, WINDOW)
            SPAN(u, top, LINES)
                if (matters(phase, u, t))
                    a[u][t] = sub_product(a[u][t], own[u].at[s], conjugate(other.at[s]));
    }
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    team_memory *m = (team_memory *)memory->team[team_number()];
    bool is_spare = false;
    index64 member = team_member(r, block, &is_spare);
    const int n = (int)r->operand[0].rows;
    bool bad = team_greatest(is_nan(load_tile(r, 0, member, PLAN_LOWER | PLAN_REAL_DIAGONAL, &m->factor)),
                             m->slots[0]);

    share a;
    take_share(&m->factor, a);
    EACH(phase, PHASES)
        WINDOWS(base, phase, n) {
            const int top = phase * LINES / PHASES;
            if (owns_window(base)) {
                factor_window(a, base, top, &m->factor);
                SPAN(u, top, LINES)
                    EACH(t, OWN - WINDOW)
                        if (matters(phase, u, t + WINDOW)) a[u][t] = a[u][t + WINDOW];
            }
            team_sync();
            take_window(a, base, phase, top, &m->factor);
        }

    team_sync();
    unsigned from_end = 0;
    for (int i = team_rank(); i < n; i += TEAM) {
        real pivot = re(m->factor.at[i][i]);
        m->factor.at[i][i] = from_real(root(pivot));
        if (!(pivot > 0) && !from_end) from_end = n - i;
    }
    from_end = team_greatest(from_end, m->slots[1]);
    int info = bad ? INFO_NOT_FINITE : from_end ? n - (int)from_end + 1 : INFO_FINE;
    if (is_spare) return;
    store_tile(r, 1, member, info != 0, &m->factor);
    if (team_rank() == 0) store_info(r, member, info);
}
