/* An operand of a fit. VARIANT says that it is in single precision, though the work is in double. */
#pragma once
#include "kernels/addressing.h"
#include "math/scalar/scalar.h"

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
    const int parts = s->dtype / 2 == DTYPE / 2 ? COMPONENTS : 1; /* or else it is real */
    stored_matrix a = {s->data ? (stored *)s->data + parts * member_offset(r, s, member) : (stored *)0,
                       s->rows, s->cols, parts * s->row_stride, parts * s->col_stride};
    return a;
}

FN stored *stored_at(stored_matrix a, index64 i, index64 j) {
    return a.data + i * a.row_stride + j * a.col_stride;
}

FN scalar fetch(stored_matrix a, index64 i, index64 j) {
    return make_scalar(stored_at(a, i, j)[0], stored_at(a, i, j)[COMPONENTS - 1]);
}

FN scalar as_stored(scalar z) { return make_scalar((stored)re(z), (stored)im(z)); }

FN void put(stored_matrix a, index64 i, index64 j, scalar z) {
    EACH(part, COMPONENTS) stored_at(a, i, j)[part] = (stored)(part ? im(z) : re(z));
}
