/* Puts a caller's values in a matrix's order, summing duplicates in the order that they were given. */
#pragma once
#include "kernels/sparse/sparse.h"
#include "math/scalar/scalar.h"

FN void gather_value(const record *r, index64 i) {
    const stack *from = &r->operand[GATHER_FROM], *order = &r->operand[GATHER_ORDER];
    const void *runs = r->operand[GATHER_RUNS].data;
    const number *values = (const number *)from->data;
    bool wide = has_wide_indices(order);
    index64 k = runs ? index_at(runs, wide, i) : i, end = runs ? index_at(runs, wide, i + 1) : i + 1;
    number sum = values[index_at(order->data, wide, k) * from->row_stride];
    while (++k < end) sum += values[index_at(order->data, wide, k) * from->row_stride];
    ((number *)r->operand[GATHER_TO].data)[i] = sum;
}
