#include "cuda/packing.h"

#include "core/product.h"
#include "core/submit.h"

#include <stdlib.h>

reams_status packed_new(const reams_context *ctx, const record *r, const stack *like, packed *out) {
    stack s = {.dtype = like->dtype,
               .rows = like->rows,
               .cols = like->cols,
               .row_stride = 1,
               .col_stride = like->rows};
    int64_t size = s.rows * s.cols;
    for (int axis = r->batch_dims - 1; axis >= 0; axis--)
        if (like->batch_stride[axis]) s.batch_stride[axis] = size, size *= r->batch[axis];
    int64_t bytes = size * reams_dtype_size(s.dtype);
    TRY(memory_allocate(ctx, bytes, SCRATCH, &s.data));
    *out = (packed){s, bytes};
    return REAMS_OK;
}

void packed_free(const reams_context *ctx, const packed *p) { scratch_free(ctx, p->stack.data, p->bytes); }

reams_status copy_stack(const reams_context *ctx, const record *r, const stack *from, const stack *to) {
    record copy = {
        .op = OP_MAP, .dtype = to->dtype, .batch_dims = r->batch_dims, .count = 1, .parameter = {MAP_COPY}};
    for (int axis = 0; axis < r->batch_dims; axis++) {
        copy.batch[axis] = to->batch_stride[axis] ? r->batch[axis] : 1;
        copy.count *= copy.batch[axis];
    }
    bool by_columns = llabs(to->row_stride) < llabs(to->col_stride); /* a map's threads follow the rows */
    copy.operand[0] = by_columns ? transposed_stack(*to) : *to;
    copy.operand[1] = by_columns ? transposed_stack(*from) : *from;
    return run_record(ctx, &copy);
}

stack part(stack a, int64_t top, int64_t left, int64_t rows, int64_t cols) {
    if (a.data)
        a.data = (char *)a.data + (top * a.row_stride + left * a.col_stride) * reams_dtype_size(a.dtype);
    a.rows = rows, a.cols = cols;
    return a;
}
