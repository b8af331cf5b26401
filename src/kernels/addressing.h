/* Where the members of a record's operands lie. */
#pragma once
#include "core/record.h"
#include "math/scalar/portable.h"

/* Where a member of the batch starts in a stack, in elements. */
FN index64 member_offset(const record *r, const stack *s, index64 member) {
    index64 offset = 0;
    ROLLED for (int axis = r->batch_dims - 1; axis > 0; axis--) {
        index64 outer = member / r->batch[axis];
        offset += (member - outer * r->batch[axis]) * s->batch_stride[axis];
        member = outer;
    }
    return offset + member * s->batch_stride[0];
}

/* The same for the first `operands` at once, which share the divisions. */
FN void member_offsets(const record *r, index64 member, int operands, index64 *offsets) {
    EACH(k, operands) offsets[k] = 0;
    ROLLED for (int axis = r->batch_dims - 1; axis > 0; axis--) {
        index64 outer = member / r->batch[axis];
        EACH(k, operands) offsets[k] += (member - outer * r->batch[axis]) * r->operand[k].batch_stride[axis];
        member = outer;
    }
    EACH(k, operands) offsets[k] += member * r->operand[k].batch_stride[0];
}

FN void store_info(const record *r, index64 member, int info) {
    const stack *s = &r->operand[INFO_OPERAND];
    ((int *)s->data)[member_offset(r, s, member)] = info;
}

/* Whether each member fills its memory row by row, or column by column. */
FN bool is_dense(const stack *s, int rows, int cols, bool by_columns) {
    return (rows == 1 || s->row_stride == (by_columns ? 1 : cols)) &&
           (cols == 1 || s->col_stride == (by_columns ? rows : 1));
}
