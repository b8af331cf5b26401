/* The operands of OP_TALL_LSTSQ. VARIANT says that they are in single precision, though the work is in
 * double. */
#pragma once
#include "kernels/addressing.h"
#include "math/scalar/scalar.h"

enum { A, B, X, RESIDUALS, RANK, VALUES };

#if VARIANT
typedef float stored;
#else
typedef number stored;
#endif

/* A member of an operand, with strides in stored numbers. */
typedef struct stored_matrix {
    stored *data; /* NULL if it is not wanted */
    index64 rows, cols, row_stride, col_stride;
} stored_matrix;

FN stored_matrix stored_member(const record *r, int operand, index64 member) {
    const stack *s = &r->operand[operand];
    const int parts = operand <= X ? COMPONENTS : 1;
    stored_matrix a = {s->data ? (stored *)s->data + parts * member_offset(r, s, member) : (stored *)0,
                       s->rows, s->cols, parts * s->row_stride, parts * s->col_stride};
    return a;
}

FN stored *stored_at(stored_matrix a, index64 i, index64 j) {
    return a.data + i * a.row_stride + j * a.col_stride;
}

FN void store_rank(const record *r, index64 member, int rank) {
    const stack *ranks = &r->operand[RANK];
    if (ranks->data) ((index64 *)ranks->data)[member_offset(r, ranks, member)] = rank;
}
