/* Follows a GPU kernel's file, which defines:
 *   BLOCK            threads in a block
 *   BLOCK_ITEMS      how much of the work a block does, usually in members
 *   RESIDENT_BLOCKS  how many blocks should fit a multiprocessor at once, which caps registers
 *   block_memory     what a block shares
 *   run_block(record, the block's number, its memory)
 *   USED_OPERANDS    optionally, as a macro: how many of the record's first operands it reads
 * and may read DTYPE, ROWS, COLS, SIDES, WANTED, VARIANT and SHARED_LIMIT, which precede it with KERNEL_NAME.
 */
#pragma once

/* The host reads this to size the launch. */
extern "C" __device__ const int launch_shape[3] = {BLOCK, BLOCK_ITEMS, (int)sizeof(block_memory)};

extern __shared__ __align__(16) char on_chip[];

/* A shorter argument is launched sooner. */
#ifdef USED_OPERANDS
typedef struct kernel_argument {
    index64 words[(sizeof(record) - (RECORD_OPERANDS - USED_OPERANDS) * sizeof(stack)) / sizeof(index64)];
} kernel_argument;
#else
typedef record kernel_argument;
#endif

extern "C" __global__
__launch_bounds__(BLOCK, RESIDENT_BLOCKS) void KERNEL_NAME(const __grid_constant__ kernel_argument given) {
    const record &r = *(const record *)&given;
    /* Shared memory that does not fit the card becomes global scratch. */
    bool fits = sizeof(block_memory) <= SHARED_LIMIT;
    block_memory *off_chip = (block_memory *)__builtin_assume_aligned(r.scratch, 16) + blockIdx.x;
    run_block(&r, r.first_block + blockIdx.x, fits ? (block_memory *)on_chip : off_chip);
}
