/* The largest entry in each column of operand 1, into operand 0. The items are groups of SIZED_COLUMNS. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/variants.h"
#include "math/warp/simt.h"

enum { PARTS = 32, BLOCK = SIZED_COLUMNS * PARTS, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = 2, IN_FLIGHT = 8 };

typedef struct block_memory {
    real largest[PARTS][SIZED_COLUMNS];
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *m) {
    const index64 groups = (r->operand[1].cols - 1) / SIZED_COLUMNS + 1, member = block / groups,
                  left = block % groups * SIZED_COLUMNS;
    const strided a = required_member(r, 1, member);
    const int part = runs_down(a) ? thread_index() % PARTS : thread_index() / SIZED_COLUMNS,
              own = runs_down(a) ? thread_index() / PARTS : thread_index() % SIZED_COLUMNS;
    const scalar *column = element(a, 0, LESSER(left + own, a.cols - 1));
    real largest = 0;
    ROLLED for (index64 top = part; top < a.rows; top += IN_FLIGHT * PARTS) {
        scalar held[IN_FLIGHT];
        EACH(k, IN_FLIGHT) held[k] = column[LESSER(top + k * PARTS, a.rows - 1) * a.row_stride];
        EACH(k, IN_FLIGHT) largest = greater(rough_size(held[k]), largest);
    }
    m->largest[part][own] = largest;
    block_sync();
    if (part != 0 || left + own >= a.cols) return;
    EACH(other, PARTS) largest = greater(m->largest[other][own], largest);
    *real_entry(r, 0, member, left + own) = largest;
}
