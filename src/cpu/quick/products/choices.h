/* Choices among a planner's kernels, which the routes must know of too. */
#pragma once
#include "core/form.h"
#include "core/record.h"

enum { SHORT_ROW = 8 };

/* A product by a column whose rows are too short for a vector, and too many or too slight for the lanes. */
static inline bool has_short_rows(const record *r) {
    const stack *a = &r->operand[0], *b = &r->operand[1];
    const bool lies_along = a->cols == 1 || (a->col_stride == 1 && b->row_stride == 1);
    return (a->rows > SHORT_ROW || (a->rows > 1 && a->cols <= 2)) && b->cols == 1 && a->cols >= 1 &&
           lies_along && a->cols * (is_complex(r->dtype) ? 2 : 1) <= SHORT_ROW &&
           !r->parameter.product.conjugates;
}

/* Many long real rows, times a few columns whose own rows do not lie along memory. */
static inline bool has_few_columns(const record *r) {
    const stack *a = &r->operand[0], *b = &r->operand[1];
    return !is_complex(r->dtype) && b->cols > 1 && b->cols <= 4 && b->col_stride != 1 && a->col_stride == 1 &&
           a->cols >= 16 * b->cols && a->cols <= 4096 && a->rows >= 16;
}
