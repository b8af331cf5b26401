/* sparse_gather.h on a GPU, a value a thread. */
#pragma once
#include "kernels/sparse/gather_entry.h"
#include "math/warp/simt.h"

enum { BLOCK = 256, BLOCK_ITEMS = BLOCK, RESIDENT_BLOCKS = 8 };

typedef char block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    index64 i = block * BLOCK + thread_index();
    if (i < r->operand[GATHER_TO].rows) gather_value(r, i);
}
