/* LU with partial pivoting of packed, column-major matrices in global memory, a block a matrix and a warp a
 * column. Like a vendor's routine, it counts pivots from 1. ROWS warps make a block. */
#pragma once
#include "kernels/divisor.h"
#include "kernels/simt.h"

enum { A, PIVOTS, FIRST_ZERO };
enum { BLOCK = ROWS * WARP, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = 1 };

typedef struct block_memory {
    char unused;
} block_memory;

/* The first of the largest from row k on, found by one warp. */
FN index64 pivot_of(const scalar *column, index64 k, index64 rows) {
    real best = -1;
    index64 at = k;
    for (index64 i = k + warp_lane(); i < rows; i += WARP)
        if (pivot_size(column[i]) > best) best = pivot_size(column[i]), at = i;
    UNROLL for (int flip = 1; flip < WARP; flip *= 2) {
        real rival = shuffle_across(best, flip);
        index64 rival_at = shuffle_index(at, warp_lane() ^ flip);
        if (rival > best || (rival == best && rival_at < at)) best = rival, at = rival_at;
    }
    return at;
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    index64 rows = r->operand[A].rows, cols = r->operand[A].cols, steps = LESSER(rows, cols);
    scalar *a = (scalar *)r->operand[A].data + block * rows * cols;
    int *pivots = (int *)r->operand[PIVOTS].data + block * steps, info = INFO_FINE;
    for (index64 k = 0; k < steps; k++) {
        scalar *x = a + k * rows;
        index64 pivot = pivot_of(x, k, rows);
        divisor d = make_divisor(x[pivot]);
        if (info == INFO_FINE && rough_size(d.value) == 0) info = (int)k + 1;
        if (thread_index() == 0) pivots[k] = (int)pivot + 1;
        block_sync();
        for (index64 j = thread_index(); j < cols; j += BLOCK)
            swap_if(true, &a[j * rows + k], &a[j * rows + pivot]);
        block_sync();
        for (index64 i = k + 1 + thread_index(); i < rows; i += BLOCK) x[i] = divided(x[i], d);
        block_sync();
        for (index64 j = k + 1 + thread_index() / WARP; j < cols; j += ROWS) {
            scalar *y = a + j * rows, head = y[k];
            UNROLL_BY_4 for (index64 i = k + 1 + warp_lane(); i < rows; i += WARP) y[i] =
                sub_product(y[i], x[i], head);
        }
        block_sync();
    }
    if (thread_index() == 0) ((int *)r->operand[FIRST_ZERO].data)[block] = info;
}
