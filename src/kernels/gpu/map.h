/* map.h on a GPU. VARIANT is the function, SIDES the type of operand 1; the items are elements. */
#pragma once
#include "kernels/map.h"
#include "kernels/simt.h"

enum { BLOCK = 256, PER_THREAD = 4, BLOCK_ITEMS = BLOCK * PER_THREAD, RESIDENT_BLOCKS = 1 };

typedef struct block_memory {
    char unused;
} block_memory;

FN void locate(const record *r, index64 element, index64 *at) {
    index64 rows = r->operand[0].rows, cols = r->operand[0].cols;
    index64 line = rows * r->count == 1 ? 0 : element / cols, member = r->count == 1 ? 0 : line / rows;
    member_offsets(r, member, MAP_OPERANDS, at);
    EACH(k, MAP_OPERANDS)
        at[k] += (line - member * rows) * r->operand[k].row_stride +
                 (element - line * cols) * r->operand[k].col_stride;
}

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    index64 total = r->count * r->operand[0].rows * r->operand[0].cols,
            first = block * BLOCK_ITEMS + thread_index();
    index64 at[PER_THREAD][MAP_OPERANDS];
    scalar result[PER_THREAD];
    map_inputs in = map_inputs_of(r);
    EACH(k, PER_THREAD) { /* all loads are under way before the first store */
        if (first + (index64)k * BLOCK >= total) continue;
        locate(r, first + (index64)k * BLOCK, at[k]);
        result[k] = map_element((map_function)VARIANT, SIDES, &in, at[k]);
    }
    EACH(k, PER_THREAD)
        if (first + (index64)k * BLOCK < total) ((scalar *)r->operand[0].data)[at[k][0]] = result[k];
}
