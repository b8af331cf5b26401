/* The largest entry in each column of operand 1, into operand 0. The items are groups of COLS
 * columns, and ROWS threads share each column. */
#pragma once
#include "kernels/member_matrix.h"
#include "math/warp/simt.h"

enum { PARTS = ROWS, BLOCK = COLS * PARTS, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = 2, IN_FLIGHT = 8 };

typedef struct block_memory {
    real largest[PARTS][COLS];
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *m) {
    const index64 groups = (r->operand[1].cols - 1) / COLS + 1, member = block / groups,
                  left = block % groups * COLS;
    const strided a = required_member(r, 1, member);
    const int part = runs_down(a) ? thread_index() % PARTS : thread_index() / COLS,
              own = runs_down(a) ? thread_index() / PARTS : thread_index() % COLS;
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
