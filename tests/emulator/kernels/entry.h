/* src/kernels/entry.h, on fibers. */
#pragma once

const int launch_shape[3] = {BLOCK, BLOCK_ITEMS, (int)sizeof(block_memory)};

void KERNEL_NAME(const record *r, unsigned block, void *on_chip) {
    bool fits = sizeof(block_memory) <= SHARED_LIMIT;
    run_block(r, r->first_block + block, fits ? (block_memory *)on_chip : (block_memory *)r->scratch + block);
}
