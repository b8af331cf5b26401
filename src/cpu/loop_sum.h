/* Pairwise sums on a CPU. An item is a tile of rows and columns, folded in half until one row is left. */
#pragma once
#include "cpu/job.h"
#include "kernels/convert.h"

enum { SUM_TILE = 1024 };

/* Long sums run along memory and take one column at a time; short ones take many. */
static int64_t sum_width(const record *r) {
    return r->whole == SUM_LONG ? 1 : LESSER(r->operand[0].cols, SUM_TILE / SUM_SHORT);
}

static void load_run(const stack *s, index64 at, index64 step, int count, scalar *to) {
    const scalar *same = (const scalar *)s->data;
    if (s->dtype == DTYPE && step == 1)
        memcpy(to, same + at, (size_t)count * sizeof *to);
    else if (s->dtype == DTYPE)
        EACH(i, count) to[i] = same[at + i * step];
    else
        EACH(i, count) to[i] = converted(s->dtype, s->data, at + i * step);
}

static void sum_tiles(const record *r, int64_t first, int64_t end, void *scratch) {
    const stack *from = &r->operand[0], *to = &r->operand[1];
    scalar *tile = scratch;
    int64_t width = sum_width(r), across = divide_up(to->cols, width);
    int64_t member = first / across / to->rows, i = first / across % to->rows, j = first % across * width;
    for (int64_t item = first; item < end; item++) {
        index64 offsets[2];
        member_offsets(r, member, 2, offsets);
        int rows = (int)LESSER(r->whole, from->rows - i * r->whole), cols = (int)LESSER(width, to->cols - j);
        index64 corner = offsets[0] + i * r->whole * from->row_stride + j * from->col_stride;
        if (cols == 1)
            load_run(from, corner, from->row_stride, rows, tile);
        else
            EACH(k, rows)
                load_run(from, corner + k * from->row_stride, from->col_stride, cols, tile + k * cols);
        for (; rows > 1; rows -= rows / 2) {
            const scalar *restrict far = tile + (rows - rows / 2) * cols;
            EACH(x, rows / 2 * cols) tile[x] = add(tile[x], far[x]);
        }
        EACH(x, cols)
            ((scalar *)to->data)[offsets[1] + i * to->row_stride + (j + x) * to->col_stride] = tile[x];

        j += width;
        if (j >= to->cols) j = 0, i++;
        if (i == to->rows) i = 0, member++;
    }
}

static job plan_sum(const record *r) {
    const stack *to = &r->operand[1];
    double cost = 20 + 0.1 * sizeof(scalar) * (double)(LESSER(r->whole, r->operand[0].rows) * sum_width(r));
    return (job){r->count * to->rows * divide_up(to->cols, sum_width(r)), 1, cost, SUM_TILE * sizeof(scalar),
                 sum_tiles};
}
