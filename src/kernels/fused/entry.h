/* Follows a fused kernel's text, which defines what kernels/entry.h lists, and WORDS. Its run_block takes the
 * routine's words in place of a record. */
#pragma once

extern "C" __device__ const int launch_shape[3] = {BLOCK, BLOCK_ITEMS, (int)sizeof(block_memory)};

extern __shared__ __align__(16) char on_chip[];

struct arguments {
    index64 words[WORDS];
};

extern "C" __global__
__launch_bounds__(BLOCK, RESIDENT_BLOCKS) void KERNEL_NAME(const __grid_constant__ arguments given) {
    run_block(given.words, given.words[FIRST_BLOCK_WORD] + blockIdx.x, (block_memory *)on_chip);
}
