/* The entries of block_jacobi.h's G that lie off its diagonal, a column of A a warp. */
#pragma once
#include "kernels/elements/grid.h"
#include "kernels/sparse/block_jacobi.h"

enum { BLOCK = 128, BLOCK_ITEMS = BLOCK / WARP, RESIDENT_BLOCKS = 8 };

typedef char block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    const solve_state *k = (const solve_state *)r->operand[CSR_STATE].data;
    index64 j = block * BLOCK_ITEMS + thread_index() / WARP;
    if (j >= k->cols) return;
    block_place place = k->places[j];
    for (int c = 0; c < place.position; c++) {
        double entry = sum_over_lanes(gram_share(r, k, j, j - place.position + c, warp_lane(), WARP), WARP);
        if (warp_lane() == 0) store_gram(k, place, c, entry);
    }
}
