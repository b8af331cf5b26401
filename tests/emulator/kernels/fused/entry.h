/* src/kernels/fused/entry.h, on fibers. */
#pragma once

const int launch_shape[3] = {BLOCK, BLOCK_ITEMS, (int)sizeof(block_memory)};

void KERNEL_NAME(const index64 *words, unsigned block, void *on_chip) {
    run_block(words, words[FIRST_BLOCK_WORD] + block, (block_memory *)on_chip);
}
