#include "core/work/product.h"

#include "core/memory.h"

#include <limits.h>

static bool is_column_major(const stack *s, int *lead) {
    /* The stride of an axis of extent 1 means nothing. cuBLAS before 13.2 goes wrong past 2^31 bytes a
     * column. */
    int64_t stride = s->cols == 1 ? s->rows : s->col_stride;
    bool fits = (s->rows == 1 || s->row_stride == 1) && stride >= s->rows &&
                stride <= INT_MAX / reams_dtype_size(s->dtype);
    if (fits) *lead = (int)stride;
    return fits;
}

bool goes_to_blas(const stack *s, blas_view *out) {
    stack other = transposed_stack(*s);
    out->transposed = !is_column_major(s, &out->lead);
    return !out->transposed || is_column_major(&other, &out->lead);
}

bool suits_blas(const record *r) {
    for (const stack *s = r->operand; s < r->operand + 3; s++) {
        bool is_broadcast = (s->rows > 1 && s->row_stride == 0) || (s->cols > 1 && s->col_stride == 0);
        bool is_huge = larger(s->rows, s->cols) > INT_MAX / reams_dtype_size(s->dtype);
        if (is_broadcast || larger(s->rows, s->cols) > INT_MAX ||
            (is_huge && !goes_to_blas(s, &(blas_view){0})))
            return false;
    }
    return true;
}

bool is_plain_product(const record *r) {
    const product_factor alpha = r->parameter.product.alpha, beta = r->parameter.product.beta;
    return alpha.re == 1 && alpha.im == 0 && beta.re == 0 && beta.im == 0;
}

bool is_dense_square_product(const record *r) {
    const int64_t n = r->operand[0].rows;
    for (const stack *s = r->operand; s < r->operand + 3; s++)
        if (s->rows != n || s->cols != n || s->row_stride != n || s->col_stride != 1) return false;
    return true;
}

bool is_tiny_product(const record *r) {
    const int64_t n = r->operand[0].rows;
    return (n == 3 || n == 4) && r->batch_dims == 1 &&
           (r->dtype == REAMS_FLOAT32 || r->dtype == REAMS_FLOAT64) && is_plain_product(r) &&
           is_dense_square_product(r);
}

stack transposed_stack(stack s) {
    stack t = s;
    t.rows = s.cols, t.cols = s.rows, t.row_stride = s.col_stride, t.col_stride = s.row_stride;
    return t;
}

record transposed_product(const record *r) {
    record t = *r;
    t.operand[0] = transposed_stack(r->operand[1]), t.operand[1] = transposed_stack(r->operand[0]);
    t.operand[2] = transposed_stack(r->operand[2]);
    return t;
}

void make_columns_members(record *r, int first, int second) {
    const int axis = r->batch_dims++;
    r->count *= r->batch[axis] = r->operand[first].cols;
    for (int k = 0; k < RECORD_OPERANDS; k++) {
        stack *s = &r->operand[k];
        s->batch_stride[axis] = 0;
        if (k == first || k == second) s->batch_stride[axis] = s->col_stride, s->cols = 1;
    }
}

record product_for_blas(const record *r) {
    blas_view result;
    return goes_to_blas(&r->operand[2], &result) && result.transposed ? transposed_product(r) : *r;
}
