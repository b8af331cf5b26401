/* OP_SUM of all rows. A block takes one part of the rows for COLS results, and the last block of those
 * results joins the parts, of which there are at most ROWS. The items are blocks. */
#pragma once
#include "kernels/elements/grid.h"
#include "kernels/elements/sum_rounds.h"
#include "kernels/split_off.h"
#include "kernels/tally.h"

enum { BLOCK_ITEMS = 1 };

FN void run_block(const record *r, index64 block, block_memory *m) {
    const stack *from = &r->operand[0], *to = &r->operand[1];
    const int parts = r->launch.long_sum.parts, length = r->launch.long_sum.rounds * ROWS;
    const int bundle = (int)block / parts, part = (int)block % parts, lane = thread_index() % COLS;
    const index64 item = (index64)bundle * COLS + lane, last = r->count * to->cols - 1;
    index64 member = LESSER(item, last), offsets[2];
    const index64 j = split_off(&member, to->cols), i = (index64)part * length;
    member_offsets(r, member, 2, offsets);

    const index64 top = offsets[0] + j * from->col_stride + i * from->row_stride;
    const int rows = (int)LESSER(from->rows - i, length);
    const double p = r->parameter.sum.p;
    scalar total =
        reduce_rounds((reduction)VARIANT, terms_among(from->data, SIDES, top, from->row_stride, rows),
                      (rows + ROWS - 1) / ROWS, p, m);
    if (parts > 1) {
        tally *t = (tally *)r->scratch;
        if (rank_in_group() == 0) ((scalar *)t->shares)[block * COLS + lane] = total;
        if (!comes_last(&t->counters[bundle], parts, &m->is_last)) return;
        total =
            reduce_rounds(reduction_of_parts((reduction)VARIANT),
                          terms_among(t->shares, DTYPE, (block - part) * COLS + lane, COLS, parts), 1, p, m);
    }
    if (item <= last && rank_in_group() == 0) ((scalar *)to->data)[offsets[1] + j * to->col_stride] = total;
}
