/* The operation VARIANT (OP_SOLVE or OP_INVERSE) on the matrices of paged_lu.h, by the same methods as
 * lu_team.h and inverse_team.h. */
#pragma once
#include "kernels/paged_lu.h"

enum { INVERTS = VARIANT == OP_INVERSE, WIDTH = INVERTS || SIDES > 1 ? WINDOW : 1 };
enum { A, B, X = INVERTS ? 1 : 2 };

typedef struct ALIGNED(16) block_memory {
    paged_memory paged;
    unsigned slots[TEAM_WARPS];
} block_memory;

/* Each row goes to its place, divided by its pivot. Step k leaves the inverse's column of its pivot's row. */
FN void store_window(const paged_matrix *p, int base, share a, bool failed, strided x) {
    EACH(u, LINES) {
        const int place = p->place[u];
        if (place < 0) continue;
        const divisor d = p->memory->pivots[place];
        EACH(c, WIDTH)
            if (base + c < x.cols)
                *element(x, place, INVERTS ? p->memory->sources[base + c] : base + c) =
                    failed ? not_a_scalar() : divided(a[u][c], d);
    }
}

/* Solves with L, or `upward` with U but for the rows' last division. */
FN void substitute(paged_matrix *p, bool upward, bool has_sides, share b) {
    const int last = (p->n - 1) / WINDOW * WINDOW;
    ROLLED for (int done = 0; done <= last; done += WINDOW) {
        const int base = upward ? last - done : done;
        share f;
        if (owns_window(base)) {
            fetch_window(p, base, f);
            EACH(u, LINES)
                EACH(s, WINDOW) {
                    const bool changes = upward ? p->place[u] < base + s : p->place[u] > base + s;
                    next_offer(p)->multipliers[s][row_of(u)] = choose(changes, f[u][s], constant(0));
                }
        }
        take_multipliers(p, f);
        if (!has_sides) continue;
        pass_rows(p, base, WINDOW, WIDTH, b);
        if (warp_lane() < WIDTH) solve_passed(p, base, upward, warp_lane(), (scalar *)0);
        warp_sync();
        subtract_passed(p, f, upward, 0, WIDTH, b);
    }
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const strided b = strided_member(r, B, block), x = strided_member(r, X, block);
    paged_matrix p = {&m->paged, (int)x.rows};
    share a;
    real poison = load_pages(strided_member(r, A, block), &p);
    for (int own = own_part() * WINDOW; !INVERTS && own < b.cols; own += PAGE)
        poison += load_window(b, own, WIDTH, a);
    const bool bad = team_greatest(is_nan(poison), m->slots);
    const int singular = eliminate(&p, INVERTS), info = bad ? INFO_NOT_FINITE : singular;
    if (team_rank() == 0) store_info(r, block, info);

    ROLLED for (int page = 0; page < x.cols; page += PAGE) {
        const int own = page + own_part() * WINDOW;
        if (INVERTS) {
            fetch_window(&p, own, a);
        } else {
            load_window(b, own, WIDTH, a);
            substitute(&p, false, own < x.cols, a);
            substitute(&p, true, own < x.cols, a);
        }
        store_window(&p, own, a, info != 0, x);
    }
}
