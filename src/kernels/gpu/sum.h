/* Pairwise sums of ROWS rows at a time: 16 by one thread, or 256 by a group of 16. SIDES is the input's type.
 * The items are sums. */
#pragma once
#include "kernels/convert.h"
#include "kernels/group_sum.h"

enum { BLOCK = 256, GROUP = GREATER(ROWS / SUM_SHORT, 1), BLOCK_ITEMS = BLOCK / GROUP, RESIDENT_BLOCKS = 1 };

typedef struct block_memory {
    char unused;
} block_memory;

FN void run_block(const record *r, index64 block, block_memory *memory) {
    (void)memory;
    const stack *from = &r->operand[0], *to = &r->operand[1];
    index64 item = block * BLOCK_ITEMS + thread_index() / GROUP, last = r->count * to->rows * to->cols - 1;
    index64 line = LESSER(item, last) / to->cols, j = LESSER(item, last) - line * to->cols;
    index64 member = line / to->rows, i = line - member * to->rows, offsets[2];
    member_offsets(r, member, 2, offsets);

    scalar terms[SUM_SHORT];
    EACH(t, SUM_SHORT) {
        index64 k = i * ROWS + t * GROUP + thread_index() % GROUP;
        terms[t] = k < from->rows ? converted(SIDES, from->data,
                                              offsets[0] + k * from->row_stride + j * from->col_stride)
                                  : constant(0);
    }
    EACH(level, 4)
        EACH(t, SUM_SHORT / 2)
            if (t < SUM_SHORT >> (level + 1)) terms[t] = add(terms[2 * t], terms[2 * t + 1]);
    scalar total = group_sum(terms[0], GROUP);
    if (item <= last && thread_index() % GROUP == 0)
        ((scalar *)to->data)[offsets[1] + i * to->row_stride + j * to->col_stride] = total;
}
