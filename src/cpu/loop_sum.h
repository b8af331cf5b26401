/* Pairwise sums, norms and extremes on a CPU. An item is a tile of rows and columns, folded in half until one
 * row is left. */
#pragma once
#include "cpu/loop_runs.h"
#include "cpu/runtime/job.h"
#include "kernels/addressing.h"
#include "kernels/elements/reduction.h"
#include "math/scalar/order.h"
#if !IS_COMPLEX && !IS_INTEGER
#include "kernels/elements/norm.h"
#endif

enum { SUM_TILE = 1024, WIDEST_TILE = SUM_TILE / SUM_SHORT };

/* Long sums run along memory and take one column at a time; short ones take many. */
static int64_t sum_width(const record *r) {
    return r->parameter.sum.length == SUM_LONG ? 1 : LESSER(r->operand[0].cols, WIDEST_TILE);
}

static inline __attribute__((always_inline)) void fold(scalar (*join)(scalar, scalar), scalar *tile, int rows,
                                                       int cols) {
    for (; rows > 1; rows -= rows / 2) {
        const scalar *restrict far = tile + (rows - rows / 2) * cols;
        EACH(x, rows / 2 * cols) tile[x] = join(tile[x], far[x]);
    }
}

static void fold_tile(const record *r, index64 corner, int rows, int cols, scalar *tile) {
    const stack *from = &r->operand[0];
    if (cols == 1)
        load_run(from, corner, from->row_stride, rows, tile);
    else
        EACH(k, rows) load_run(from, corner + k * from->row_stride, from->col_stride, cols, tile + k * cols);
    switch ((reduction)r->parameter.sum.kind) {
    case REDUCE_MAXIMUM: fold(maximum_of, tile, rows, cols); break;
    case REDUCE_MINIMUM: fold(minimum_of, tile, rows, cols); break;
    default: fold(add, tile, rows, cols);
    }
}

#if !IS_COMPLEX && !IS_INTEGER
/* Plainly, and then again with care where the squares may have left the range. */
static void load_complex_moduli(const stack *s, index64 at, int count, real *restrict to) {
    const real *parts = (const real *)s->data + 2 * at;
    for (index64 i = 0; i < count; i++)
        to[i] = root(parts[2 * i] * parts[2 * i] + parts[2 * i + 1] * parts[2 * i + 1]);
    EACH(i, count)
        if (!(to[i] > 0x1p-400 && to[i] < 0x1p400)) to[i] = modulus_of(s->dtype, s->data, at + i);
}

static void load_moduli(const stack *s, index64 at, index64 step, int count, real *to) {
    if (s->dtype == DTYPE)
        EACH(i, count) to[i] = modulus_of(DTYPE, s->data, at + i * step);
    else if (s->dtype == REAMS_COMPLEX128 && step == 1)
        load_complex_moduli(s, at, count, to);
    else
        EACH(i, count) to[i] = modulus_of(s->dtype, s->data, at + i * step);
}

/* Folded in the same way as sums, so that one column fills the vectors too. */
static void find_extremes(double p, const real *tile, int rows, int cols, real *restrict extremes) {
    memcpy(extremes, tile, (size_t)(rows * cols) * sizeof *tile);
    for (; rows > 1; rows -= rows / 2) {
        const real *restrict far = extremes + (rows - rows / 2) * cols;
        if (p < 0)
            EACH(x, rows / 2 * cols) extremes[x] = more_extreme(-1, extremes[x], far[x]);
        else
            EACH(x, rows / 2 * cols) extremes[x] = more_extreme(1, extremes[x], far[x]);
    }
}

/* Inlined, to be compiled for the usual norm apart. */
static inline __attribute__((always_inline)) void norms_of_moduli(reduction kind, double p, real *tile,
                                                                  int rows, int cols) {
    real extremes[SUM_TILE], units[WIDEST_TILE];
    if (needs_extreme(kind))
        find_extremes(p, tile, rows, cols, extremes);
    else
        memset(extremes, 0, sizeof units);
    if (!needs_total(kind)) {
        EACH(x, cols) tile[x] = extremes[x];
        return;
    }
    EACH(x, cols) units[x] = unit_of(kind, p, extremes[x]);
    if (cols == 1)
        EACH(k, rows) tile[k] = norm_term(kind, p, tile[k], units[0]);
    else
        EACH(k, rows)
            EACH(x, cols) tile[k * cols + x] = norm_term(kind, p, tile[k * cols + x], units[x]);
    fold(add, tile, rows, cols);
    EACH(x, cols) tile[x] = finish_norm(kind, p, tile[x], extremes[x]);
}

static void reduce_tile(const record *r, index64 corner, int rows, int cols, scalar *tile) {
    const stack *from = &r->operand[0];
    reduction kind = (reduction)r->parameter.sum.kind;
    if (kind == REDUCE_SUM || kind >= REDUCE_MAXIMUM) {
        fold_tile(r, corner, rows, cols, tile);
        return;
    }
    if (cols == 1)
        load_moduli(from, corner, from->row_stride, rows, tile);
    else
        EACH(k, rows)
            load_moduli(from, corner + k * from->row_stride, from->col_stride, cols, tile + k * cols);
    if (kind == REDUCE_SQUARES)
        norms_of_moduli(REDUCE_SQUARES, 2, tile, rows, cols);
    else
        norms_of_moduli(kind, r->parameter.sum.p, tile, rows, cols);
}
#else
#define reduce_tile fold_tile
#endif

static void sum_tiles(const record *r, int64_t first, int64_t end, void *scratch) {
    const stack *from = &r->operand[0], *to = &r->operand[1];
    scalar *tile = scratch;
    int64_t width = sum_width(r), across = divide_up(to->cols, width);
    int64_t member = first / across / to->rows, i = first / across % to->rows, j = first % across * width;
    for (int64_t item = first; item < end; item++) {
        index64 offsets[2];
        member_offsets(r, member, 2, offsets);
        int rows = (int)LESSER(r->parameter.sum.length, from->rows - i * r->parameter.sum.length),
            cols = (int)LESSER(width, to->cols - j);
        index64 corner = offsets[0] + i * r->parameter.sum.length * from->row_stride + j * from->col_stride;
        reduce_tile(r, corner, rows, cols, tile);
        EACH(x, cols)
            ((scalar *)to->data)[offsets[1] + i * to->row_stride + (j + x) * to->col_stride] = tile[x];

        j += width;
        if (j >= to->cols) j = 0, i++;
        if (i == to->rows) i = 0, member++;
    }
}

static job plan_sum(const record *r) {
    const stack *to = &r->operand[1];
    double cost = 20 + 0.1 * sizeof(scalar) *
                           (double)(LESSER(r->parameter.sum.length, r->operand[0].rows) * sum_width(r));
    return (job){r->count * to->rows * divide_up(to->cols, sum_width(r)), 1, cost, SUM_TILE * sizeof(scalar),
                 sum_tiles};
}
