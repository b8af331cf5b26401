/* The small steps around a factorisation or a vendor's routine, in one kernel to save compiling. The steps
 * are in variants.h. A thread takes one element of operand 0. */
#pragma once
#include "kernels/blocked/lu_factors.h"
#include "kernels/no_block_memory.h"
#include "kernels/row_swaps.h"
#include "kernels/variants.h"
#include "math/warp/simt.h"

enum { BLOCK = 256, BLOCK_ITEMS = BLOCK, RESIDENT_BLOCKS = 1 };

FN int step_of(const record *r) { return r->launch.staging.step; }

typedef struct spot {
    const record *r;
    index64 member, i, j;
} spot;

FN index64 offset_in(spot at, int operand, index64 i, index64 j) {
    const stack *s = &at.r->operand[operand];
    return member_offset(at.r, s, at.member) + i * s->row_stride + j * s->col_stride;
}

FN scalar *scalar_in(spot at, int operand, index64 i, index64 j) {
    return (scalar *)at.r->operand[operand].data + offset_in(at, operand, i, j);
}
FN int *int_in(spot at, int operand, index64 i) {
    return (int *)at.r->operand[operand].data + offset_in(at, operand, i, 0);
}

FN void find_order(spot at) {
    const index64 row =
        row_before_swaps(at.r, STAGED_SOURCE, at.member, at.i, at.r->operand[STAGED_SOURCE].rows, false);
    *int_in(at, 0, at.i) = (int)(row >= 0 ? row : at.i);
    if (row < 0 && at.i == 0) *int_in(at, INFO_OPERAND, 0) = INFO_NOT_FINITE;
}

FN int first_zero_on_diagonal(spot at) {
    int found = INFO_FINE;
    UNROLL_BY_4 for (index64 k = at.r->operand[STAGED_SOURCE].rows - 1; k >= 0;
                     k--) if (rough_size(*scalar_in(at, STAGED_SOURCE, k, k)) == 0) found = (int)k + 1;
    return found;
}

/* The vendor lets a pivot pass that has overflowed to NaN. That spreads down the diagonal to its end. */
FN int first_lost_pivot(spot at) {
    if (*int_in(at, VENDORS_STATUS, 0)) return *int_in(at, VENDORS_STATUS, 0);
    index64 k = at.r->operand[STAGED_SOURCE].rows;
    while (k > 0 && is_nan(re(*scalar_in(at, STAGED_SOURCE, k - 1, k - 1)))) k--;
    return k < at.r->operand[STAGED_SOURCE].rows ? (int)k + 1 : INFO_FINE;
}

FN void run_step(spot at) {
    switch (step_of(at.r)) {
    case STAGE_CLEAR: *int_in(at, 0, 0) = INFO_FINE; break;
    case STAGE_ORDER: find_order(at); break;
    case STAGE_SINGULAR:
        if (*int_in(at, 0, 0) == INFO_FINE) *int_in(at, 0, 0) = first_zero_on_diagonal(at);
        break;
    case STAGE_DEFINITE:
        if (*int_in(at, 0, 0) == INFO_FINE) *int_in(at, 0, 0) = first_lost_pivot(at);
        break;
    case STAGE_STATUS:
        if (*int_in(at, 0, 0) == INFO_FINE) *int_in(at, 0, 0) = *int_in(at, STAGED_SOURCE, 0);
        break;
    case STAGE_PIVOTS:
        *int_in(at, 0, at.i) =
            *int_in(at, INFO_OPERAND, 0) == INFO_NOT_FINITE ? -1 : *int_in(at, STAGED_SOURCE, at.i) - 1;
        break;
    case STAGE_POINTERS:
        ((char **)at.r->operand[0].data)[at.member] =
            (char *)at.r->operand[STAGED_SOURCE].data +
            offset_in(at, STAGED_SOURCE, 0, 0) * at.r->launch.staging.plan;
        break;
    default: store_pivot_product(at.r, at.member);
    }
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    const stack *s = &r->operand[0];
    index64 rows = step_of(r) == STAGE_DETERMINANT ? 1 : s->rows,
            cols = step_of(r) == STAGE_DETERMINANT ? 1 : s->cols;
    index64 element = block * BLOCK + thread_index(), member = element / (rows * cols),
            within = element - member * rows * cols;
    bool down = s->row_stride * s->row_stride < s->col_stride * s->col_stride;
    spot at = {r, member, down ? within % rows : within / cols, down ? within / rows : within % cols};
    if (member < r->count) run_step(at);
}
