/* Pairwise sums or norms of ROWS rows at a time: 16 by one thread, or 256 by a group of 16. SIDES is the
 * input's type, and VARIANT the reduction. The items are results. */
#pragma once
#include "kernels/convert.h"
#include "kernels/group_sum.h"
#if VARIANT
#include "kernels/norm.h"
#endif

enum { BLOCK = 256, GROUP = GREATER(ROWS / SUM_SHORT, 1), BLOCK_ITEMS = BLOCK / GROUP, RESIDENT_BLOCKS = 1 };

typedef struct block_memory {
    char unused;
} block_memory;

FN scalar total_of(scalar *terms) {
    EACH(level, 4)
        EACH(t, SUM_SHORT / 2)
            if (t < SUM_SHORT >> (level + 1)) terms[t] = add(terms[2 * t], terms[2 * t + 1]);
    return group_sum(terms[0], GROUP);
}

/* This thread has the elements at `at`, `at + step` and so on, or those of them that are below `count`. */
#if VARIANT
FN scalar reduce(const record *r, index64 at, index64 step, index64 count) {
    const reduction kind = (reduction)VARIANT;
    const double p = r->parameter[1];
    real terms[SUM_SHORT], extreme = no_extreme(p);
    EACH(t, SUM_SHORT) terms[t] = t < count ? modulus_of(SIDES, r->operand[0].data, at + t * step) : extreme;
    if (needs_extreme(kind)) {
        EACH(t, SUM_SHORT) extreme = more_extreme(p, extreme, terms[t]);
        UNROLL for (int flip = 1; flip < GROUP; flip *= 2) extreme =
            more_extreme(p, extreme, shuffle_across(extreme, flip));
    }
    if (!needs_total(kind)) return extreme;
    real unit = unit_of(kind, p, extreme);
    EACH(t, SUM_SHORT) terms[t] = t < count ? norm_term(kind, p, terms[t], unit) : 0;
    return finish_norm(kind, p, total_of(terms), extreme);
}
#else
FN scalar reduce(const record *r, index64 at, index64 step, index64 count) {
    scalar terms[SUM_SHORT];
    EACH(t, SUM_SHORT)
        terms[t] = t < count ? converted(SIDES, r->operand[0].data, at + t * step) : constant(0);
    return total_of(terms);
}
#endif

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    const stack *from = &r->operand[0], *to = &r->operand[1];
    index64 item = block * BLOCK_ITEMS + thread_index() / GROUP, last = r->count * to->rows * to->cols - 1;
    index64 line = LESSER(item, last) / to->cols, j = LESSER(item, last) - line * to->cols;
    index64 member = line / to->rows, i = line - member * to->rows, offsets[2];
    member_offsets(r, member, 2, offsets);

    index64 first = i * ROWS + thread_index() % GROUP;
    scalar total = reduce(r, offsets[0] + first * from->row_stride + j * from->col_stride,
                          GROUP * from->row_stride, (from->rows - first + GROUP - 1) / GROUP);
    if (item <= last && thread_index() % GROUP == 0)
        ((scalar *)to->data)[offsets[1] + i * to->row_stride + j * to->col_stride] = total;
}
