/* A record of one member, whose operands are a thread's own row-major arrays. */
#pragma once
#include "core/record.h"
#include "math/scalar/scalar.h"

FN void start_record(record *r, op_code op) {
    r->op = op, r->dtype = DTYPE, r->batch_dims = 1, r->count = r->batch[0] = 1;
    EACH(k, RECORD_OPERANDS) r->operand[k].data = 0, r->operand[k].rows = r->operand[k].cols = 0;
    EACH(k, RECORD_OPERANDS)
        r->operand[k].row_stride = r->operand[k].col_stride = r->operand[k].batch_stride[0] = 0;
}

FN void set_operand(record *r, int k, void *data, int dtype, int rows, int cols) {
    stack *s = &r->operand[k];
    s->data = data, s->dtype = dtype, s->rows = rows, s->cols = s->row_stride = cols, s->col_stride = 1;
}

/* Or else they lie elsewhere, with these strides. */
FN void set_view(record *r, int k, int dtype, void *data, int rows, int cols, int down, int across) {
    set_operand(r, k, data, dtype, rows, cols);
    r->operand[k].row_stride = down, r->operand[k].col_stride = across;
}
