/* One member's determinant from its LU factors in memory. */
#pragma once
#include "kernels/divisor.h"

/* Into those that are wanted of the three operands from `first` on: the value, the sign and the logarithm. */
FN void store_determinant(const record *r, int first, index64 member, determinant d, bool failed) {
    const stack *value = &r->operand[first], *sign = value + 1, *size = value + 2;
    if (failed) d.fraction = not_a_scalar();
    if (value->data) ((scalar *)value->data)[member_offset(r, value, member)] = determinant_value(d);
    if (sign->data) ((scalar *)sign->data)[member_offset(r, sign, member)] = determinant_sign(d);
    if (size->data) ((real *)size->data)[member_offset(r, size, member)] = determinant_log(d);
}

FN void multiply_pivots(const record *r, index64 member) {
    const stack *lu = &r->operand[0], *swaps = &r->operand[1];
    const scalar *diagonal = (const scalar *)lu->data + member_offset(r, lu, member);
    const int *pivots = (const int *)swaps->data + member_offset(r, swaps, member);
    determinant d = unit_determinant();
    UNROLL_BY_4 for (index64 k = 0; k < lu->rows; k++) include_pivot(
        &d, diagonal[k * (lu->row_stride + lu->col_stride)], pivots[k * swaps->row_stride] != k);
    store_determinant(r, 2, member, d, pivots[0] < 0);
    store_info(r, member, pivots[0] < 0 ? INFO_NOT_FINITE : INFO_FINE);
}
