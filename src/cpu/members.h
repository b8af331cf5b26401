/* Single members of a stack, and scratch, for the code around LAPACK. */
#pragma once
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
FN matrix transposed(matrix a) { return (matrix){a.data, a.cols, a.rows, a.col_stride, a.row_stride}; }
FN scalar *entry(matrix a, index64 i, index64 j) { return a.data + i * a.row_stride + j * a.col_stride; }

/* In tiles, so that a transposition uses each cache line whole. */
FN void copy_matrix(matrix from, matrix to) {
    enum { TILE = 16 };
    for (index64 top = 0; top < to.rows; top += TILE)
        for (index64 left = 0; left < to.cols; left += TILE)
            for (index64 i = top; i < LESSER(top + TILE, to.rows); i++)
                UNROLL_BY_4 for (index64 j = left; j < LESSER(left + TILE, to.cols); j++) * entry(to, i, j) =
                    *entry(from, i, j);
}

FN void store_real_vector(const record *r, int operand, index64 member, const real *from) {
    const stack *s = &r->operand[operand];
    real *to = (real *)s->data + member_offset(r, s, member);
    for (index64 i = 0; i < s->rows; i++) to[i * s->row_stride] = from[i];
}
