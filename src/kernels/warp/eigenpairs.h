/* How every provider of eig reads its matrix and stores its results. The type is complex, even for a real
 * matrix. */
#pragma once
#include "kernels/addressing.h"
#include "math/scalar/eigenvector.h"

enum { EIG_MATRIX, EIG_VALUES, EIG_VECTORS };

FN bool has_real_matrix(const record *r) { return r->operand[EIG_MATRIX].dtype != DTYPE; }

/* Of the member that begins at `start`. */
FN scalar read_entry(const stack *s, index64 start, bool is_real, int i, int j) {
    index64 at = start + i * s->row_stride + j * s->col_stride;
    return is_real ? from_real(((const real *)s->data)[at]) : ((const scalar *)s->data)[at];
}

/* Stores values[own], scaled back, and its vector x, or NaN if `failed`. */
FN void store_eigenpair(const record *r, index64 member, const scalar *values, int own, scaling scale,
                        const scalar *x, bool failed) {
    const stack *w = &r->operand[EIG_VALUES], *v = &r->operand[EIG_VECTORS];
    int n = (int)r->operand[EIG_MATRIX].rows, place = failed ? own : place_of_eigenvalue(n, values, own);
    scalar lost = not_a_scalar(), value = failed ? lost : values[own];
    if (w->data)
        ((scalar *)w->data)[member_offset(r, w, member) + place * w->row_stride] =
            plain_zero(scale_scalar_back(scale, value));
    if (!v->data) return;
    scalar *column = (scalar *)v->data + member_offset(r, v, member) + place * v->col_stride;
    for (int i = 0; i < n; i++) column[i * v->row_stride] = failed ? lost : x[i];
}
