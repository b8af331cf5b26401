/* Which products by a column have rows too short for a vector, and too many for the lanes. */
#pragma once
#include "core/form.h"
#include "core/record.h"

enum { SHORT_ROW = 8 };

static inline bool has_short_rows(const record *r) {
    const stack *a = &r->operand[0];
    return a->rows > SHORT_ROW && a->cols >= 1 && a->cols * (is_complex(r->dtype) ? 2 : 1) <= SHORT_ROW &&
           !r->parameter.product.conjugates;
}
