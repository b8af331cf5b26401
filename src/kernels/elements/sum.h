/* OP_SUM, with a group of threads for each result. The items are results. WANTED says that a result takes
 * several rounds. */
#pragma once
#include "kernels/elements/sum_rounds.h"
#include "kernels/split_off.h"

enum { BLOCK_ITEMS = GROUPS };

FN void run_block(const record *r, index64 block, block_memory *m) {
    const stack *from = &r->operand[0], *to = &r->operand[1];
    const index64 item = block * GROUPS + thread_index() / BUNDLE * COLS + thread_index() % COLS,
                  last = r->count * to->rows * to->cols - 1;
    index64 member = LESSER(item, last), offsets[2];
    const index64 j = split_off(&member, to->cols), i = split_off(&member, to->rows);
    member_offsets(r, member, 2, offsets);

    const int length = WANTED ? r->parameter.sum.length : ROWS,
              rows = (int)LESSER(from->rows - i * length, length);
    const int rounds = WANTED ? ((int)LESSER(from->rows, length) + ROWS - 1) / ROWS : 1;
    const index64 top = offsets[0] + j * from->col_stride + i * length * from->row_stride;
    const scalar total =
        reduce_rounds((reduction)VARIANT, terms_among(from->data, SIDES, top, from->row_stride, rows), rounds,
                      r->parameter.sum.p, m);
    if (item <= last && rank_in_group() == 0)
        ((scalar *)to->data)[offsets[1] + i * to->row_stride + j * to->col_stride] = total;
}
