/* LU factors where they lie, and the determinant that they give. */
#pragma once
#include "kernels/member_matrix.h"
#include "math/scalar/divisor.h"

typedef struct lu_factors {
    strided matrix;
    int *pivots; /* may be NULL */
    index64 pivot_stride;
    bool is_shrunk; /* they are those of the matrix over HEADROOM */
} lu_factors;

FN int *pivot_at(lu_factors lu, index64 k) { return lu.pivots + k * lu.pivot_stride; }

FN lu_factors factors_with_pivots(const record *r, int matrix, int pivots, index64 member) {
    const stack *swaps = &r->operand[pivots], *status = &r->operand[FACTOR_STATUS_OPERAND];
    lu_factors lu = {strided_member(r, matrix, member), (int *)0, swaps->row_stride, false};
    if (swaps->data) lu.pivots = (int *)swaps->data + member_offset(r, swaps, member);
    if (status->data) lu.is_shrunk = ((int *)status->data)[member_offset(r, status, member)] == INFO_OVERFLOW;
    return lu;
}

/* From an operand and the next. */
FN lu_factors factors_in(const record *r, int operand, index64 member) {
    return factors_with_pivots(r, operand, operand + 1, member);
}

FN determinant multiply_pivots(lu_factors lu) {
    determinant d = unit_determinant();
    UNROLL_BY_4 for (index64 k = 0; k < lu.matrix.rows; k++)
        include_pivot(&d, *element(lu.matrix, k, k), *pivot_at(lu, k) != k);
    if (lu.is_shrunk) undo_shrink(&d, (int)lu.matrix.rows, 1 / HEADROOM);
    return d;
}

/* Stores the status, and those that are wanted of the three operands from `first` on: the value, the sign and
 * the logarithm. */
FN void store_determinant(const record *r, int first, index64 member, determinant d, bool is_finite) {
    const stack *value = &r->operand[first], *sign = value + 1, *size = value + 2;
    const int info = !is_finite ? INFO_NOT_FINITE : has_overflowed(d) ? INFO_OVERFLOW : INFO_FINE;
    if (info) d.fraction = not_a_scalar();
    if (value->data) ((scalar *)value->data)[member_offset(r, value, member)] = determinant_value(d);
    if (sign->data) ((scalar *)sign->data)[member_offset(r, sign, member)] = determinant_sign(d);
    if (size->data) ((real *)size->data)[member_offset(r, size, member)] = determinant_log(d);
    store_info(r, member, info);
}

/* OP_PIVOT_PRODUCT */
FN void store_pivot_product(const record *r, index64 member) {
    const lu_factors lu = factors_in(r, 0, member);
    store_determinant(r, 2, member, multiply_pivots(lu), *pivot_at(lu, 0) >= 0);
}
