/* OP_MAP on a GPU. VARIANT is the function, SIDES the type of operand 1; the items are elements. ROWS is 1 if
 * everything is in one row, so that no division is needed. */
#pragma once
#include "kernels/elements/map_functions.h"
#include "kernels/no_block_memory.h"
#include "math/warp/simt.h"

enum { IS_FLAT = ROWS == 1, PER_THREAD = IS_FLAT && sizeof(scalar) == 4 ? 8 : 4 };
enum { BLOCK = 256, BLOCK_ITEMS = BLOCK * PER_THREAD, RESIDENT_BLOCKS = 1 };

FN void locate(const record *r, index64 element, index64 *at) {
    index64 rows = r->operand[0].rows, cols = r->operand[0].cols;
    index64 line = IS_FLAT ? 0 : element / cols, member = IS_FLAT ? 0 : line / rows;
    EACH(k, MAP_OPERANDS) at[k] = 0;
    if (!IS_FLAT) member_offsets(r, member, MAP_OPERANDS, at);
    EACH(k, MAP_OPERANDS)
        at[k] += (line - member * rows) * r->operand[k].row_stride +
                 (element - line * cols) * r->operand[k].col_stride;
}

FN scalar result_at(const map_inputs *in, const index64 *at) {
    if (VARIANT < MAP_NEGATIVE) return map_element((map_function)VARIANT, SIDES, in, at);
    const scalar a = converted(SIDES, in->a, at[1]);
    const scalar b = WANTED & 4 ? converted(VARIANT == MAP_COMPLEX ? SIDES : DTYPE, in->b, at[2]) : a;
#define AS_CHOICE(function, value) VARIANT == function ? value:
    return EACH_FUNCTION(AS_CHOICE) a;
}

/* All loads are under way before the first store. */
FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    const index64 first = block * BLOCK_ITEMS + thread_index();
    index64 total = r->count * r->operand[0].rows * r->operand[0].cols, at[PER_THREAD][MAP_OPERANDS];
    scalar result[PER_THREAD];
    map_inputs in = map_inputs_of(r);
    EACH(k, PER_THREAD) locate(r, LESSER(first + k * BLOCK, total - 1), at[k]);
    EACH(k, PER_THREAD) result[k] = result_at(&in, at[k]);
    EACH(k, PER_THREAD)
        if (first + k * BLOCK < total)
            store_result((map_function)VARIANT, r->operand[0].data, at[k][0], result[k]);
}
