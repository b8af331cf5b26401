#pragma once
#include "kernels/addressing.h"
#include "math/scalar/transposition.h"

/* Which row the pivots in that operand bring to this one, if they swap in their order or else backwards. It
 * is -1 if one of them is not among so many rows. */
FN index64 row_before_swaps(const record *r, int operand, index64 member, index64 row, index64 rows,
                            bool backwards) {
    const stack *s = &r->operand[operand];
    const int *pivots = (const int *)s->data + member_offset(r, s, member), count = (int)s->rows;
    bool are_valid = true;
    UNROLL_BY_4 for (int step = 0; step < count; step++) {
        const int k = backwards ? step : count - 1 - step, pivot = pivots[k * s->row_stride];
        are_valid &= pivot >= 0 && pivot < rows;
        row = AFTER_SWAP(row, k, pivot);
    }
    return are_valid ? row : -1;
}
