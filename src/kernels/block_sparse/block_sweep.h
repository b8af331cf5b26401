/* A sweep of block_vectors.h on a GPU. Each block leaves its part of the sum in memory, and the one that
 * finishes last adds those in a fixed order. */
#pragma once
#include "kernels/block_sparse/block_vectors.h"
#include "kernels/elements/grid.h"

enum { BLOCK = 256, BLOCK_ITEMS = 1, RESIDENT_BLOCKS = 4, WARPS = BLOCK / WARP };

typedef struct block_memory {
    double warp_sums[WARPS];
    bool is_last;
} block_memory;

FN double sum_over_block(double own, block_memory *memory) {
    own = sum_over_lanes(own, WARP);
    if (warp_lane() == 0) memory->warp_sums[thread_index() / WARP] = own;
    block_sync();
    double sum = 0;
    EACH(warp, WARPS) sum += memory->warp_sums[warp];
    return sum;
}

FN void run_block(const record *r, index64 part, block_memory *memory) {
    const block_visit visit = (block_visit)r->parameter.blocks.visit;
    const unsigned parts = (unsigned)r->launch.parts;
    sweep_state *k = state_of(r);
    double *partial = (double *)r->operand[SWEEP_PARTS].data, sum = 0;
    if (is_idle(visit, k)) return;
    for (index64 i = part * BLOCK + thread_index(); i < r->count; i += (index64)parts * BLOCK)
        sum += sweep_entry(visit, r, k, i);
    if (!has_conclusion(visit)) return;

    sum = sum_over_block(sum, memory);
    if (thread_index() == 0) {
        partial[part] = sum;
        memory->is_last = count_block(&k->parts_done, parts) == parts - 1;
    }
    block_sync();
    if (!memory->is_last) return;
    sum = 0;
    for (unsigned i = (unsigned)thread_index(); i < parts; i += BLOCK)
        sum += READ_FROM_OTHER_BLOCKS(partial + i);
    sum = sum_over_block(sum, memory);
    if (thread_index() == 0) conclude_sweep(visit, r, k, sum);
}
