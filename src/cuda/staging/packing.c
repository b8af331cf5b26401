#include "cuda/staging/packing.h"

#include "core/form.h"
#include "core/work/product.h"
#include "cuda/direct/elements.h"

#include <stdlib.h>

stack packed_like(const record *r, const stack *like, int64_t *bytes) {
    stack s = {NULL, like->dtype, like->rows, like->cols, 1, like->rows};
    int64_t size = s.rows * s.cols;
    for (int axis = r->batch_dims - 1; axis >= 0; axis--)
        if (like->batch_stride[axis]) s.batch_stride[axis] = size, size *= r->batch[axis];
    *bytes = size * reams_dtype_size(s.dtype);
    return s;
}

stack scratch_like(launch_list *l, const record *r, const stack *like) {
    int64_t bytes = 0;
    stack s = packed_like(r, like, &bytes);
    s.data = take_scratch(l, bytes);
    return s;
}

static record map_of(const record *r, map_function function, const stack *from, const stack *to) {
    record map = {.op = OP_MAP,
                  .dtype = to->dtype,
                  .batch_dims = r->batch_dims,
                  .count = 1,
                  .parameter.map = {function}};
    for (int axis = 0; axis < r->batch_dims; axis++) {
        map.batch[axis] = to->batch_stride[axis] ? r->batch[axis] : 1;
        map.count *= map.batch[axis];
    }
    bool by_columns = llabs(to->row_stride) < llabs(to->col_stride); /* a map's threads follow the rows */
    map.operand[0] = by_columns ? transposed_stack(*to) : *to;
    if (from) map.operand[1] = by_columns ? transposed_stack(*from) : *from;
    return map;
}

record copy_of_stack(const record *r, const stack *from, const stack *to) {
    return map_of(r, MAP_COPY, from, to);
}

void copy_stack(launch_list *l, const record *r, const stack *from, const stack *to) {
    const record copy = copy_of_stack(r, from, to);
    list_map(l, &copy);
}

void conjugate_stack(launch_list *l, const record *r, const stack *from, const stack *to) {
    const record map = map_of(r, is_complex(to->dtype) ? MAP_CONJUGATE : MAP_COPY, from, to);
    list_map(l, &map);
}

void clear_stack(launch_list *l, const record *r, stack to) {
    const record fill = map_of(r, MAP_FILL, NULL, &to);
    if (to.rows && to.cols) list_map(l, &fill);
}

stack part(stack a, int64_t top, int64_t left, int64_t rows, int64_t cols) {
    if (a.data)
        a.data = (char *)a.data + (top * a.row_stride + left * a.col_stride) * reams_dtype_size(a.dtype);
    a.rows = rows, a.cols = cols;
    return a;
}
