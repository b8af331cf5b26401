/* OP_SUM, with a group of threads for each result. The items are results. */
#pragma once
#include "kernels/elements/sum_rounds.h"
#include "kernels/split_off.h"
#include "kernels/variants.h"

enum { BLOCK_ITEMS = GROUPS };

/* Where a sum's terms start, how many rows are left from there, and where its result goes. */
typedef struct sum_place {
    index64 top, rows, result;
} sum_place;

FN sum_place place_of(const record *r, index64 item, int length) {
    const stack *from = &r->operand[0], *to = &r->operand[1];
    index64 offsets[2], i = 0, j = 0;
    if (WANTED & SUM_IS_PLAIN) { /* the general way costs more than a short sum does */
        const unsigned member = (unsigned)item / (unsigned)to->cols;
        j = (unsigned)item - member * (unsigned)to->cols;
        EACH(k, 2) offsets[k] = member * r->operand[k].batch_stride[0];
    } else {
        j = split_off(&item, to->cols), i = split_off(&item, to->rows);
        member_offsets(r, item, 2, offsets);
    }
    const sum_place at = {offsets[0] + j * from->col_stride + i * length * from->row_stride,
                          from->rows - i * length, offsets[1] + i * to->row_stride + j * to->col_stride};
    return at;
}

FN void run_block(const record *r, index64 block, block_memory *m) {
    const stack *from = &r->operand[0], *to = &r->operand[1];
    const index64 item = block * GROUPS + thread_index() / BUNDLE * COLS + thread_index() % COLS,
                  last = r->count * to->rows * to->cols - 1;
    const int length = WANTED & SUM_IN_ROUNDS ? r->parameter.sum.length : ROWS;
    const int rounds = WANTED & SUM_IN_ROUNDS ? ((int)LESSER(from->rows, length) + ROWS - 1) / ROWS : 1;
    const sum_place at = place_of(r, LESSER(item, last), length);
    const own_terms own =
        terms_among(from->data, SIDES, at.top, from->row_stride, (int)LESSER(at.rows, length));
    const scalar total = reduce_rounds((reduction)VARIANT, own, rounds, r->parameter.sum.p, m);
    if (item <= last && rank_in_group() == 0) ((scalar *)to->data)[at.result] = total;
}
