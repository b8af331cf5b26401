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

static reams_status map_stack(const reams_context *ctx, const record *r, map_function function,
                              const stack *from, const stack *to) {
    record map = {
        .op = OP_MAP, .dtype = to->dtype, .batch_dims = r->batch_dims, .count = 1, .parameter = {function}};
    for (int axis = 0; axis < r->batch_dims; axis++) {
        map.batch[axis] = to->batch_stride[axis] ? r->batch[axis] : 1;
        map.count *= map.batch[axis];
    }
    bool by_columns = llabs(to->row_stride) < llabs(to->col_stride); /* a map's threads follow the rows */
    map.operand[0] = by_columns ? transposed_stack(*to) : *to;
    if (from) map.operand[1] = by_columns ? transposed_stack(*from) : *from;
    return run_record(ctx, &map);
}

reams_status copy_stack(const reams_context *ctx, const record *r, const stack *from, const stack *to) {
    return map_stack(ctx, r, MAP_COPY, from, to);
}

reams_status clear_stack(const reams_context *ctx, const record *r, stack to) {
    return to.rows && to.cols ? map_stack(ctx, r, MAP_FILL, NULL, &to) : REAMS_OK;
}

stack part(stack a, int64_t top, int64_t left, int64_t rows, int64_t cols) {
    if (a.data)
        a.data = (char *)a.data + (top * a.row_stride + left * a.col_stride) * reams_dtype_size(a.dtype);
    a.rows = rows, a.cols = cols;
    return a;
}
