/* The operation VARIANT (OP_SOLVE or OP_INVERSE) on the matrices of math/team/paged_lu.h, on cards that give
 * a block 224 KiB. */
#pragma once
#include "kernels/team/team_mend.h"
#include "math/team/paged_lu.h"

enum { INVERTS = VARIANT == OP_INVERSE, WIDTH = INVERTS || SIDES > 1 ? WINDOW : 1 };

typedef struct ALIGNED(16) block_memory {
    char team[PAGED_WORK_BYTES(ORDER, PARTS)];
} block_memory;

/* With zeros past the edges. Returns NaN if any of it is not finite. */
FN real load_window(team t, strided from, int base, int width, real shrink, share a) {
    real poison = 0;
    EACH(u, LINES)
        EACH(c, width) {
            bool is_inside = row_of(t, u) < from.rows && base + c < from.cols;
            a[u][c] = is_inside ? scaled(*element(from, row_of(t, u), base + c), shrink) : constant(0);
            poison = poisoned(poison, a[u][c]);
        }
    return poison;
}

FN real load_pages(team t, strided from, real shrink, paged_rows *p, const paged_memory *m) {
    real poison = 0;
    begin_paged_rows(t, (int)from.rows, p);
    EACH(page, ORDER / page_width(t)) {
        const int own = page * page_width(t) + own_warp(t) * WINDOW;
        share a;
        poison += load_window(t, from, own, WINDOW, shrink, a);
        keep_window(t, own, p, m, a);
    }
    return poison;
}

/* Each row goes to its place, divided by its pivot. Step k leaves the inverse's column of its pivot's row.
 * Returns NaN unless all of it is finite. */
FN real store_window(int base, share a, bool failed, const paged_rows *p, const paged_memory *m, strided x) {
    real poison = 0;
    EACH(u, LINES) {
        const int place = p->place[u];
        if (place < 0) continue;
        const divisor d = m->pivots[place];
        EACH(c, WIDTH) {
            if (base + c >= x.cols) continue;
            const scalar z = failed ? not_a_scalar() : divided(a[u][c], d);
            *element(x, place, INVERTS ? m->sources[base + c] : base + c) = z;
            poison = poisoned(poison, z);
        }
    }
    return poison;
}

/* With both sides times `shrink`, but for an inverse's identity. Returns the matrix's status. */
FN int solve_paged(team t, strided matrix, const linear_system *s, real shrink, bool *is_suspect,
                   const paged_memory *m) {
    paged_rows p = {0};
    const bool bad = team_vote(t, is_nan(load_pages(t, matrix, shrink, &p, m)), m->slots);
    const int singular = eliminate_pages(t, INVERTS, &p, m), info = bad ? INFO_NOT_FINITE : singular;
    real poison = 0;
    ROLLED for (int page = 0; page < s->x.cols; page += page_width(t)) {
        const int own = page + own_warp(t) * WINDOW;
        share a;
        if (INVERTS) {
            fetch_window(t, own, &p, m, a);
        } else {
            load_window(t, s->b, own, WIDTH, shrink, a);
            sweep_pages(t, false, WIDTH, own >= s->x.cols, &p, m, a);
            sweep_pages(t, true, WIDTH, own >= s->x.cols, &p, m, a);
        }
        poison += store_window(own, a, info != 0, &p, m, s->x);
    }
    *is_suspect = team_greatest(t, is_nan(poison), m->slots) && !info;
    return info;
}

/* There is no room for plain factors, so what overflows is solved again here. */
FN void run_block(const record *r, index64 block, block_memory *memory) {
    const team t = own_team();
    char *work = memory->team;
    const paged_memory m = take_paged_memory(t, &work);
    const lu_factors none = {{(scalar *)0}};
    linear_system s = fused_system_in(r, block, none);
    bool is_suspect = false;
    int info = INFO_FINE;
    ROLLED for (real shrink = 1;; shrink = 1 / HEADROOM) {
        info = solve_paged(t, strided_member(r, 0, block), &s, shrink, &is_suspect, &m);
        if (INVERTS) s.owed = shrink;
        if (shrink != 1 || !is_suspect || !has_overflowed_column(&s, true, m.slots)) break;
    }
    if (!info && (is_suspect || s.owed != 1)) info = team_mend(&s, true, m.slots);
    if (team_rank(t) == 0) store_info(r, block, info);
}
