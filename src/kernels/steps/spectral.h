/* spectral_tasks.h on a GPU. VARIANT says that each task takes a warp; the items are tasks. */
#pragma once
#define CREW (VARIANT ? 32 : 1)
#include "kernels/no_block_memory.h"
#include "kernels/steps/spectral_tasks.h"
#include "math/warp/simt.h"

enum { BLOCK = 128, BLOCK_ITEMS = BLOCK / CREW, RESIDENT_BLOCKS = 8 };

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    index64 task = block * BLOCK_ITEMS + thread_index() / CREW, rows = task_rows(r), cols = task_cols(r);
    index64 line = task / cols, member = line / rows;
    if (member < r->count) run_task(r, step_in(r), member, line - member * rows, task - line * cols);
}
