/* triangle_panel.h for a large triangle, as a relay. A block has the next WARP unknowns. Its other warps take
 * the earlier ones in turn as they are published, and then its first solves with the corner on the diagonal.
 * An upper triangle is read backwards, which makes it a lower one. */
#pragma once
#include "kernels/blocked/zero_pivot.h"
#include "kernels/relay/baton.h"
#include "math/scalar/divisor.h"
#include "math/scalar/triangles.h"

enum { WARPS = 8, BLOCK = WARPS * WARP, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = sizeof(scalar) > 8 ? 1 : 2 };

typedef struct block_memory {
    scalar sums[WARPS][WARP];
    int ticket;
} block_memory;

FN scalar scalar_from(scalar z, int lane) {
    return make_scalar(shuffle(re(z), lane), IS_COMPLEX ? shuffle(im(z), lane) : 0);
}

FN scalar await_unknown(const scalar *slot) {
    ROLLED for (int round = 0;; round++) {
        const sighting seen = look_at(slot, true);
        if (!warp_ballot(is_blank(seen))) return value_of(seen);
        await_other_blocks(round);
    }
}

FN void load_row(strided a, int i, int left, scalar *row) {
    EACH(k, WARP) row[k] = left + k < i && i < a.rows ? *element(a, i, left + k) : constant(0);
}

FN scalar sum_earlier(strided a, int top, const scalar *found) {
    scalar sums[2] = {constant(0), constant(0)}, row[WARP];
    ROLLED for (int left = (thread_index() / WARP - 1) * WARP; left < top; left += BLOCK - WARP) {
        load_row(a, top + warp_lane(), left, row);
        const scalar x = await_unknown(found + left + warp_lane());
        EACH(k, WARP) sums[k % 2] = add_product(sums[k % 2], row[k], scalar_from(x, k));
    }
    return add(sums[0], sums[1]);
}

/* The last block does this while it waits. */
FN void report_zero(const record *r, int member) {
    const strided a = strided_member(r, RELAY_MATRIX, member);
    unsigned from_end = 0;
    UNROLL_BY_4 for (int k = warp_lane(); k < a.rows; k += WARP) from_end =
        GREATER(from_end, rough_size(*element(a, k, k)) == 0 ? (unsigned)(a.rows - k) : 0);
    report_zero_pivot(r, member, (int)a.rows, from_end);
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    (void)block;
    const int n = (int)r->operand[RELAY_MATRIX].rows, number = take_ticket(r, &m->ticket),
              member = number % (int)r->count;
    const int top = number / (int)r->count * WARP, i = top + warp_lane();
    const bool is_upper = r->parameter.plan & PLAN_UPPER, is_unit = !plan_reads(r->parameter.plan, 0, 0);
    strided a = strided_member(r, RELAY_MATRIX, member), x = strided_member(r, RELAY_SIDE, member);
    if (is_upper) a = from_last_column(from_last_row(a)), x = from_last_row(x);
    scalar *found = entry_of(r, RELAY_PUBLISHED, member, 0, 0), row[WARP];
    const divisor diagonal = make_divisor(is_unit || i >= n ? constant(1) : *element(a, i, i));
    const bool solves = thread_index() < WARP;
    scalar z = solves && i < n ? *element(x, i, 0) : constant(0);
    if (solves && !is_unit && top + WARP >= n) report_zero(r, member);
    if (solves)
        load_row(a, i, top, row);
    else
        m->sums[thread_index() / WARP][warp_lane()] = sum_earlier(a, top, found);
    block_sync();
    if (!solves) return;
    SPAN(warp, 1, WARPS) z = sub(z, m->sums[warp][warp_lane()]);
    EACH(k, WARP - 1) {
        const scalar unknown = scalar_from(divided(z, diagonal), k);
        if (k < warp_lane()) z = sub_product(z, row[k], unknown);
    }
    z = divided(z, diagonal);
    if (i < n) publish(found + i, z), *element(x, i, 0) = z;
}
