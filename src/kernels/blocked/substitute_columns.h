/* All of OP_SUBSTITUTE for COLS columns of at most ROWS unknowns. Where a member has several blocks, its
 * status starts as fine. */
#pragma once
#include "kernels/blocked/column_solves.h"
#include "kernels/blocked/mend_column.h"
#include "kernels/blocked/pivot_order.h"
#include "kernels/split_off.h"
#include "math/scalar/triangles.h"

typedef struct ALIGNED(16) block_memory {
    held_triangle held;
    int pivots[ORDER], order[ORDER];
    bool is_lost, is_suspect; /* the triangles or pivots are bad, and the solutions */
} block_memory;

/* Gives the step of the first zero on a diagonal, or 0. Between two triangles the unknowns pass through x. */
FN int solve_with_triangles(const linear_system *s, block_memory *m) {
    const int *order = s->triangles.pivots ? m->order : (const int *)0;
    const bool swaps_last = s->plan & PLAN_SWAPS_LAST;
    const sides x = {s->x, swaps_last ? order : (const int *)0};
    sides from = {s->b, swaps_last ? (const int *)0 : order};
    unsigned from_end = 0;
    ROLLED for (int is_upper = 0; is_upper < 2; is_upper++) {
        if (!(s->plan & (is_upper ? PLAN_UPPER : PLAN_LOWER))) continue;
        const triangle t = triangle_in(s->triangles.matrix, s->plan, is_upper);
        begin_triangle(&t, &m->held);
        if (is_nan(solve_columns(&t, &from, &x, &m->held))) m->is_suspect = true;
        if (!t.is_unit) from_end = zero_from_end(&t, divisors_of(&t, &m->held));
        block_sync();
        from = x;
    }
    return step_from_end(s->x.rows, from_end);
}

FN void screen_triangles(const linear_system *s, block_memory *m) {
    const int n = (int)s->x.rows;
    AMONG(BLOCK, k, 0, n * n)
        if (plan_reads(s->plan, k / n, k % n) &&
            !is_finite_scalar(*element(s->triangles.matrix, k / n, k % n)))
            m->is_lost = true;
    block_sync();
}

FN linear_system columns_in(const record *r, index64 member, index64 left) {
    linear_system s = system_in(r, member);
    s.b = columns_from(s.b, left), s.x = columns_from(s.x, left);
    return s;
}

/* Out of line, so that this rare work costs the rest no registers. */
OUT_OF_LINE void settle_block(const record *r, index64 member, index64 left, int singular, block_memory *m) {
    const linear_system s = columns_in(r, member, left);
    screen_triangles(&s, m);
    const int failure = m->is_lost ? status_of_lost(s.triangles) : singular;
    const int info = settle_columns(&s, failure, thread_index(), BLOCK);
    if (info) raise_to((unsigned *)info_of(r, member), (unsigned)info); /* bad input goes before overflow */
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const index64 blocks = (r->operand[1].cols + COLS - 1) / COLS;
    index64 member = block;
    const index64 left = split_off(&member, blocks) * COLS;
    const linear_system s = columns_in(r, member, left);
    if (thread_index() == 0) m->is_lost = false, m->is_suspect = s.owed != 1;
    if (thread_index() == 0 && blocks == 1) store_info(r, member, INFO_FINE);
    if (s.triangles.pivots) {
        block_sync();
        if (!find_order(BLOCK, s.triangles, m->pivots, m->order)) m->is_lost = m->is_suspect = true;
        block_sync();
    }
    const int singular = solve_with_triangles(&s, m);
    if (singular || m->is_suspect) settle_block(r, member, left, singular, m);
}
