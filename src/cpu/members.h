/* Single members of a stack, and scratch, for the code around LAPACK. */
#pragma once
#include "cpu/cache_lines.h"
#include "cpu/runtime/job.h"
#include "kernels/addressing.h"
#if DTYPE < 4
#include "math/scalar/scaling.h"
#else
#include "math/scalar/scalar.h"
#endif

#include <limits.h>

/* Hands out aligned pieces of a thread's scratch. Starting from NULL, it only measures. */
typedef struct arena {
    char *base;
    int64_t used;
} arena;

FN void *take(arena *a, int64_t count, size_t size) {
    void *piece = a->base ? a->base + a->used : NULL;
    a->used += round_up(count * (int64_t)size, 64);
    return piece;
}

typedef struct matrix {
    scalar *data;
    index64 rows, cols, row_stride, col_stride;
} matrix;

FN matrix member_matrix(const record *r, int operand, index64 member) {
    const stack *s = &r->operand[operand];
    return (matrix){(scalar *)s->data + member_offset(r, s, member), s->rows, s->cols, s->row_stride,
                    s->col_stride};
}

FN matrix column_major(scalar *data, index64 rows, index64 cols) {
    return (matrix){data, rows, cols, 1, rows};
}

FN matrix padded_square(arena *memory, index64 n) {
    return (matrix){take(memory, padded_pitch(n, sizeof(scalar)) * n, sizeof(scalar)), n, n, 1,
                    padded_pitch(n, sizeof(scalar))};
}

FN matrix transposed(matrix a) { return (matrix){a.data, a.cols, a.rows, a.col_stride, a.row_stride}; }
FN scalar *entry(matrix a, index64 i, index64 j) { return a.data + i * a.row_stride + j * a.col_stride; }

enum { SQUARE = 4 };

FN void transpose_square(const scalar *from, index64 from_step, scalar *to, index64 to_step) {
    scalar square[SQUARE][SQUARE];
#pragma GCC unroll 16
    for (int x = 0; x < SQUARE * SQUARE; x++)
        square[x % SQUARE][x / SQUARE] = from[x / SQUARE * from_step + x % SQUARE];
#pragma GCC unroll 4
    for (int i = 0; i < SQUARE; i++) memcpy(to + i * to_step, square[i], sizeof square[i]);
}

FN matrix part_of(matrix a, index64 top, index64 left, index64 rows, index64 cols) {
    return (matrix){entry(a, top, left), LESSER(rows, a.rows - top), LESSER(cols, a.cols - left),
                    a.row_stride, a.col_stride};
}

FN void copy_tile(matrix from, matrix to) {
    if (from.row_stride == 1 && to.col_stride == 1 && to.rows % SQUARE == 0 && to.cols % SQUARE == 0) {
        for (index64 i = 0; i < to.rows; i += SQUARE)
            for (index64 j = 0; j < to.cols; j += SQUARE)
                transpose_square(entry(from, i, j), from.col_stride, entry(to, i, j), to.row_stride);
        return;
    }
    /* The inner loop takes the short side, along which a thin matrix lies, unless that is hardly a loop. */
    const bool goes_short = LESSER(to.rows, to.cols) >= 6;
    if ((to.rows > to.cols) != goes_short) from = transposed(from), to = transposed(to);
    for (index64 i = 0; i < to.rows; i++)
        for (index64 j = 0; j < to.cols; j++) *entry(to, i, j) = *entry(from, i, j);
}

/* In tiles, so that a transposition uses each cache line whole. */
static __attribute__((noinline, unused)) void copy_matrix(matrix from, matrix to) {
    enum { TILE = 16, THIN_TILE = 256 };
    if (to.row_stride == 1 && (to.col_stride != 1 || to.rows > to.cols))
        from = transposed(from), to = transposed(to);
    if (from.col_stride == 1 && to.col_stride == 1 && from.row_stride == to.cols && to.row_stride == to.cols)
        to.cols *= to.rows, to.rows = from.rows = 1, from.cols = to.cols; /* both are dense */
    if (from.col_stride == 1 && to.col_stride == 1 && to.cols >= TILE) {
        for (index64 i = 0; i < to.rows; i++)
            memcpy(entry(to, i, 0), entry(from, i, 0), (size_t)to.cols * sizeof(scalar));
        return;
    }
    const index64 tall = to.cols < TILE ? THIN_TILE : TILE, wide = to.rows < TILE ? THIN_TILE : TILE;
    for (index64 top = 0; top < to.rows; top += tall)
        for (index64 left = 0; left < to.cols; left += wide)
            copy_tile(part_of(from, top, left, tall, wide), part_of(to, top, left, tall, wide));
}

/* Of a square, with whatever is above the diagonal in the squares along it. */
FN void copy_lower(matrix from, matrix to) {
    enum { STRIP = 16 };
    for (index64 top = 0; top < to.rows; top += STRIP)
        copy_matrix(part_of(from, top, 0, STRIP, top + STRIP), part_of(to, top, 0, STRIP, top + STRIP));
}

FN void store_real_vector(const record *r, int operand, index64 member, const real *from) {
    const stack *s = &r->operand[operand];
    real *to = (real *)s->data + member_offset(r, s, member);
    for (index64 i = 0; i < s->rows; i++) to[i * s->row_stride] = from[i];
}
