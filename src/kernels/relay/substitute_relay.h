/* All of OP_SUBSTITUTE for a few columns and large triangles, as a relay. A block has the next WARP unknowns
 * of one column. Its other warps take the earlier ones in turn as they are published, and then its first
 * solves with the corner on the diagonal. A second triangle's blocks follow the first one's, and the last of
 * all settles the status. */
#pragma once
#include "kernels/blocked/mend_column.h"
#include "kernels/elements/grid.h"
#include "kernels/relay/baton.h"
#include "kernels/relay/corner.h"

enum { WARPS = 8, BLOCK = WARPS * WARP, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = sizeof(scalar) > 8 ? 1 : 2 };
enum { PIVOTS = 2 };

typedef struct block_memory {
    scalar sums[WARPS][WARP];
    int pivots[WARP], ticket;
} block_memory;

/* What a member's blocks have found, at the head of what they publish. */
typedef struct findings {
    int tickets; /* of the whole batch, in the first member */
    unsigned blocks_done, zero_from_end, is_lost, is_suspect;
} findings;

FN findings *findings_of(const record *r, int member) {
    return (findings *)entry_of(r, RELAY_UNKNOWNS_FOUND, member, 0, 0);
}

/* A block's work. Its `top` counts the steps of its triangle. */
typedef struct leg {
    int member, column, top, blocks; /* the last are the member's */
    bool is_first, is_last;          /* of the triangles */
    scalar *found, *found_before;    /* by its triangle, and by the one before */
} leg;

FN leg leg_of(const record *r, int number) {
    const int columns = (int)r->operand[1].cols, members = (int)r->count;
    const int legs = (int)(r->operand[0].rows + WARP - 1) / WARP, step = number / (columns * members);
    const int triangles = (int)(r->operand[RELAY_UNKNOWNS_FOUND].cols / columns), turn = step / legs;
    leg own = {number / columns % members, number % columns, step % legs * WARP,
               triangles * legs * columns, turn == 0,        turn == triangles - 1};
    own.found_before = entry_of(r, RELAY_UNKNOWNS_FOUND, own.member, RELAY_HEAD, own.column);
    own.found = entry_of(r, RELAY_UNKNOWNS_FOUND, own.member, RELAY_HEAD, turn * columns + own.column);
    return own;
}

FN scalar await_unknown(const scalar *slot, bool is_due) {
    ROLLED for (int round = 0;; round++) {
        const sighting seen = look_at(slot, is_due);
        if (!warp_ballot(is_blank(seen))) return value_of(seen);
        await_other_blocks(round);
    }
}

FN scalar sum_earlier(strided a, int top, const scalar *found) {
    scalar sums[2] = {constant(0), constant(0)}, row[WARP];
    ROLLED for (int left = (thread_index() / WARP - 1) * WARP; left < top; left += BLOCK - WARP) {
        load_row(a, top + warp_lane(), left, row);
        const scalar x = await_unknown(found + left + warp_lane(), true);
        EACH(k, WARP) sums[k % 2] = add_product(sums[k % 2], row[k], scalar_from(x, k));
    }
    return add(sums[0], sums[1]);
}

/* The row that the pivots bring to a lane's own. The warp shares the reading. */
FN int swapped_row(const record *r, int member, int row, int *pivots) {
    const lu_factors lu = factors_with_pivots(r, 0, PIVOTS, member);
    const int n = (int)lu.matrix.rows;
    int top = lu.pivots ? (n - 1) / WARP * WARP : -1;
    int next = top >= 0 && top + warp_lane() < n ? *pivot_at(lu, top + warp_lane()) : 0;
    ROLLED for (; top >= 0; top -= WARP) {
        const int k = top + warp_lane();
        const bool is_valid = next >= 0 && next < n;
        if (!is_valid) findings_of(r, member)->is_lost = true;
        pivots[warp_lane()] = k < n && is_valid ? next : k;
        if (top > 0) next = *pivot_at(lu, k - WARP);
        warp_sync();
        DOWN(j, WARP - 1, 0) row = row == top + j ? pivots[j] : row == pivots[j] ? top + j : row;
        warp_sync();
    }
    return row;
}

/* For an unknown that is not finite, as it must be if its row is not. */
OUT_OF_LINE void report_suspect(triangle t, int step, findings *f) {
    real poison = 0;
    UNROLL_BY(16)
    for (int j = 0; j < step + !t.is_unit; j++) poison = poisoned(poison, *element(t.a, step, j));
    f->is_suspect = true;
    if (is_nan(poison)) f->is_lost = true;
}

OUT_OF_LINE void settle_member(const record *r, int member) {
    const linear_system s = system_in(r, member);
    const volatile findings *f = findings_of(r, member);
    int info = f->is_lost ? status_of_lost(s.triangles) : step_from_end(s.x.rows, f->zero_from_end);
    if (info || f->is_suspect || s.owed != 1) info = settle_columns(&s, info, warp_lane(), WARP);
    info = (int)group_max((unsigned)info, WARP); /* bad input goes before overflow */
    if (warp_lane() == 0) store_info(r, member, info);
}

/* Gives every lane whether the member's other blocks are done. */
FN bool ends_last(const leg *own, findings *f) {
    warp_sync();
    return warp_ballot(warp_lane() == 0 &&
                       count_block(&f->blocks_done, (unsigned)own->blocks) == (unsigned)own->blocks - 1);
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    enum { A, B, X = 3 };
    (void)block;
    const leg own = leg_of(r, take_ticket_at(&findings_of(r, 0)->tickets, &m->ticket));
    const int plan = r->parameter.plan, n = (int)r->operand[A].rows, step = own.top + warp_lane();
    const triangle t = triangle_in(required_member(r, A, own.member), plan, own.is_last && plan & PLAN_UPPER);
    const bool solves = thread_index() < WARP, is_there = step < n, swaps_last = plan & PLAN_SWAPS_LAST;
    const int i = !is_there ? 0 : t.is_upper ? n - 1 - step : step;
    int outer = i;
    scalar z = constant(0);
    corner c;
    if (solves) {
        if (swaps_last ? own.is_last : own.is_first) outer = swapped_row(r, own.member, i, m->pivots);
        if (own.is_first && is_there)
            z = as_seen(t.conjugates, *entry_of(r, B, own.member, swaps_last ? i : outer, own.column));
        load_corner(&t, own.top, &c);
        if (!own.is_first) z = as_seen(plan & PLAN_MIRROR, await_unknown(own.found_before + i, is_there));
    } else {
        m->sums[thread_index() / WARP][warp_lane()] = sum_earlier(t.a, own.top, own.found);
    }
    block_sync();
    if (!solves) return;
    SPAN(warp, 1, WARPS) z = sub(z, m->sums[warp][warp_lane()]);
    z = solve_corner(&t, own.top, &c, z);

    findings *f = findings_of(r, own.member);
    if (is_there) {
        publish(own.found + step, z);
        if (own.is_last)
            *entry_of(r, X, own.member, swaps_last ? outer : i, own.column) = as_seen(t.conjugates, z);
        if (rough_size(c.diagonal.value) == 0) raise_to(&f->zero_from_end, (unsigned)(n - i));
        if (!is_finite_scalar(z)) report_suspect(t, step, f);
    }
    if (ends_last(&own, f)) settle_member(r, own.member);
}
