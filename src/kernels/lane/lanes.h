/* The lane kernel of the operation VARIANT: a matrix a thread, all in registers. */
#pragma once
#include "kernels/lane/lane_operations.h"

enum { SIDE = GREATER(GREATER(ROWS, COLS), SIDES) };
enum { BLOCK = SIDE <= 4 ? 128 : 64, BLOCK_ITEMS = BLOCK };
/* Left to itself, the compiler gives the largest inverses so many registers that too few warps fit. */
enum { RESIDENT_BLOCKS = VARIANT == OP_INVERSE && SIDE > 4 ? 6 : 1 };

typedef struct block_memory {
    number tile[BLOCK / WARP][WARP * TILE_PITCH(GREATER(ROWS, COLS) * SIDE * COMPONENTS)];
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    int warp = thread_index() / WARP;
    index64 first = block * BLOCK + (index64)warp * WARP;
    if (first >= r->count) return;
    lane_group group = {r, first, (int)LESSER(r->count - first, WARP), memory->tile[warp]};
    lane_shape shape = {ROWS, COLS, SIDES, WANTED};
    if (VARIANT == OP_SOLVE) /* else the right-hand sides are not asked for until the matrices have come */
        prefetch((const scalar *)r->operand[1].data + own_offset(&group, &r->operand[1]));
    scalar work[LANE_WORK(LESSER(SIDE, LANE_LARGEST))]; /* a system with more sides is tiny */
    run_lanes((op_code)VARIANT, &group, shape, work);
}
