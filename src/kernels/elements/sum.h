/* Pairwise sums, norms or extremes of ROWS rows at a time: 16 by one thread, or 256 by a group of 16. SIDES
 * is the input's type, and VARIANT the reduction. The items are results. */
#pragma once
#include "kernels/addressing.h"
#include "kernels/elements/convert.h"
#include "kernels/elements/reduction.h"
#include "math/scalar/order.h"
#include "math/warp/group_sum.h"
#if !IS_COMPLEX && !IS_INTEGER
#include "kernels/elements/norm.h"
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
FN scalar sum_run(const record *r, index64 at, index64 step, index64 count) {
    scalar terms[SUM_SHORT];
    EACH(t, SUM_SHORT)
        terms[t] = t < count ? converted(SIDES, r->operand[0].data, at + t * step) : constant(0);
    return total_of(terms);
}

FN scalar extreme_of(scalar a, scalar b) {
    return VARIANT == REDUCE_MAXIMUM ? maximum_of(a, b) : minimum_of(a, b);
}

/* The element at `spare` stands in for those that are missing. */
FN scalar extreme_run(const record *r, index64 at, index64 step, index64 count, index64 spare) {
    const scalar *data = (const scalar *)r->operand[0].data;
    scalar z = data[spare];
    EACH(t, SUM_SHORT) z = extreme_of(z, data[t < count ? at + t * step : spare]);
    UNROLL for (int flip = 1; flip < GROUP; flip *= 2) z =
        extreme_of(z, make_scalar(shuffle_across(re(z), flip), IS_COMPLEX ? shuffle_across(im(z), flip) : 0));
    return z;
}

#if !IS_COMPLEX && !IS_INTEGER
FN scalar norm_run(const record *r, index64 at, index64 step, index64 count) {
    const reduction kind = (reduction)VARIANT;
    const double p = r->parameter.sum.p;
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
#define norm_run sum_run
#endif

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    const stack *from = &r->operand[0], *to = &r->operand[1];
    index64 item = block * BLOCK_ITEMS + thread_index() / GROUP, last = r->count * to->rows * to->cols - 1;
    index64 line = LESSER(item, last) / to->cols, j = LESSER(item, last) - line * to->cols;
    index64 member = line / to->rows, i = line - member * to->rows, offsets[2];
    member_offsets(r, member, 2, offsets);

    index64 first = i * ROWS + thread_index() % GROUP;
    index64 column = offsets[0] + j * from->col_stride, at = column + first * from->row_stride;
    index64 step = GROUP * from->row_stride, count = (from->rows - first + GROUP - 1) / GROUP;
    scalar total = VARIANT == REDUCE_SUM ? sum_run(r, at, step, count)
                   : VARIANT < REDUCE_MAXIMUM
                       ? norm_run(r, at, step, count)
                       : extreme_run(r, at, step, count, column + i * ROWS * from->row_stride);
    if (item <= last && thread_index() % GROUP == 0)
        ((scalar *)to->data)[offsets[1] + i * to->row_stride + j * to->col_stride] = total;
}
