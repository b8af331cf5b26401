/* OP_SWAP_ROWS, with each entry moved once. A block takes a few rows of the whole batch: a thread finds where
 * one of them comes from, and then all copy along memory. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/row_swaps.h"
#include "math/scalar/scaling.h"
#include "math/warp/simt.h"

enum { GIVEN, PIVOTS, SWAPPED };
enum { BLOCK = 256, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = 4 };

typedef struct block_memory {
    const scalar *from[BLOCK]; /* NULL if a pivot is out of range */
    scalar *to[BLOCK];
} block_memory;

FN const scalar *source_of_row(const record *r, index64 member, index64 row) {
    row = row_before_swaps(r, PIVOTS, member, row, r->operand[SWAPPED].rows, r->parameter.crew.choice);
    return row >= 0 ? entry_of(r, GIVEN, member, row, 0) : (scalar *)0;
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const stack *swapped = &r->operand[SWAPPED];
    const int row_bits = (int)r->launch.row_bits;
    const index64 first = block << row_bits;
    const int rows = (int)LESSER(r->count * swapped->rows - first, 1 << row_bits), own = thread_index();
    if (own < rows) {
        const index64 member = (first + own) / swapped->rows, row = first + own - member * swapped->rows;
        m->from[own] = source_of_row(r, member, row), m->to[own] = entry_of(r, SWAPPED, member, row, 0);
    }
    block_sync();
    UNROLL_BY_4 for (index64 x = own; x < rows * swapped->cols; x += BLOCK) {
        const int i = row_bits ? (int)((unsigned)x / (unsigned)swapped->cols) : 0;
        const index64 j = x - i * swapped->cols;
        m->to[i][j * swapped->col_stride] =
            m->from[i] ? m->from[i][j * r->operand[GIVEN].col_stride] : not_a_scalar();
    }
}
