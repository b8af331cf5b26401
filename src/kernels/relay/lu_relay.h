/* LU with LAPACK's pivots as a relay; see relay.h. No row moves, so the factors are left in the matrix's own
 * order of rows. A step publishes its multipliers, which are zero in the rows of U, with its pivot's row as
 * the note.
 */
#pragma once
#include "kernels/relay/column_share.h"
#include "math/warp/candidate.h"

typedef struct ALIGNED(16) block_memory {
    scalar pivot_row[2][LINES]; /* for even and odd steps, so that each has one barrier */
    candidate best[WARPS];
    short place_of[BLOCK * DEPTH], row_at[BLOCK * DEPTH]; /* as if the rows had been swapped */
    int ticket;
} block_memory;

enum { ROW_BITS = 16 };

/* Shares that row out, and notes its swap. */
FN const scalar *take_pivot(int k, int row, scalar a[LINES][DEPTH], block_memory *m) {
    const unsigned band =
        1U << (unsigned)row / BLOCK; /* an equality would become an index, and `a` an array in memory */
    if (thread_index() == (int)((unsigned)row % BLOCK))
        EACH(c, DEPTH)
            if (band >> c & 1)
                EACH(i, LINES) m->pivot_row[k & 1][i] = a[i][c];
    if (thread_index() == 0) {
        const short place = m->place_of[row], displaced = m->row_at[k];
        m->row_at[place] = displaced, m->place_of[displaced] = place, m->place_of[row] = (short)k;
    }
    block_sync();
    return m->pivot_row[k & 1];
}

FN void follow(const column_share *s, int count, scalar a[LINES][DEPTH], block_memory *m) {
    glimpse next;
    if (count) look_at_step(s, 0, 0, &next);
    ROLLED for (int k = 0; k < count; k++) {
        scalar multipliers[DEPTH];
        const int row = (int)re(await_step(s, k, 0, &next, multipliers));
        if (k + 1 < count) look_at_step(s, k + 1, 0, &next);
        subtract_outer(s, a, 0, multipliers, take_pivot(k, row, a, m));
    }
}

/* The fences put the blocks' reports in the order of their steps. */
FN void report_pivot(const record *r, int member, int k, candidate best, bool is_finite) {
    const stack *pivots = &r->operand[RELAY_PIVOTS];
    if (pivots->data)
        ((int *)pivots->data)[member_offset(r, pivots, member) + k * pivots->row_stride] =
            is_finite ? (int)(~best.rank >> ROW_BITS) : -1;
    if (best.size) return;
    volatile int *info = info_of(r, member);
    device_fence();
    if (*info == INFO_FINE) *info = k + 1;
    device_fence();
}

FN candidate find_pivot(const column_share *s, int k, const scalar *column, bool *is_open, block_memory *m) {
    candidate best = {0, 0};
    EACH(c, DEPTH) {
        const int place = m->place_of[row_of(c)];
        const candidate own = candidate_for(column[c], (unsigned)(place << ROW_BITS | row_of(c)));
        is_open[c] = place >= k && row_of(c) < s->rows;
        if (is_open[c] && is_better(own, best)) best = own;
    }
    best = warp_best(best);
    if (WARPS == 1) return warp_sync(), best;
    if (warp_lane() == 0) m->best[thread_index() / WARP] = best;
    block_sync();
    return warp_best(m->best[warp_lane() % WARPS]);
}

FN void lead(const record *r, const column_share *s, int k, scalar a[LINES][DEPTH], bool is_finite,
             block_memory *m) {
    bool is_open[DEPTH];
    const candidate best = find_pivot(s, k, a[0], is_open, m);
    const int row = (int)(~best.rank & ((1U << ROW_BITS) - 1));
    if (thread_index() == BLOCK - 1) report_pivot(r, s->member, k, best, is_finite);
    const scalar *pivot_row = take_pivot(k, row, a, m);
    const divisor pivot = make_divisor(pivot_row[0]);
    scalar multipliers[DEPTH];
    EACH(c, DEPTH) {
        const bool is_below = is_open[c] && row_of(c) != row;
        multipliers[c] = choose(is_below, divided(a[0][c], pivot), constant(0));
        a[0][c] = choose(is_below, multipliers[c], a[0][c]);
    }
    publish_step(s, k, 0, multipliers, constant((number)row));
    store_column(s, k, a[0]);
    subtract_and_drop(a, multipliers, pivot_row);
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    (void)block;
    EACH(c, DEPTH) m->place_of[row_of(c)] = m->row_at[row_of(c)] = (short)row_of(c);
    const column_share s = share_of(r, take_ticket(r, &m->ticket));
    const bool is_finite = *info_of(r, s.member) >= 0;
    scalar a[LINES][DEPTH];
    load_columns(&s, a);
    follow(&s, LESSER(s.left, s.steps), a, m);
    int k = s.left;
    ROLLED for (; k < LESSER(s.left + LINES, s.steps); k++) lead(r, &s, k, a, is_finite, m);
    store_columns(&s, k, a);
    if (s.left + LINES < s.cols) return;
    int *order = (int *)r->operand[RELAY_ORDER].data + (index64)s.member * s.rows;
    EACH(c, DEPTH)
        if (row_of(c) < s.rows) order[row_of(c)] = m->place_of[row_of(c)];
}
