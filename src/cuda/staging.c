#include "cuda/staging.h"

#include "core/product.h"
#include "cuda/kernels.h"

stage stage_open(const reams_context *ctx, const record *r) {
    stage s = {ctx, r, &r->operand[INFO_OPERAND]};
    stage_step(&s, STAGE_CLEAR, &(staged){s.info});
    return s;
}

reams_status stage_close(stage *s) {
    while (s->count) packed_free(s->ctx, &s->scratch[--s->count]);
    return s->status;
}

static stack stage_like(stage *s, const record *r, const stack *like) {
    if (s->status == REAMS_OK) s->status = packed_new(s->ctx, r, like, &s->scratch[s->count]);
    return s->status == REAMS_OK ? s->scratch[s->count++].stack : (stack){0};
}

stack stage_new(stage *s, reams_dtype dtype, int64_t rows, int64_t cols) {
    stack like = {.dtype = dtype, .rows = rows, .cols = cols};
    for (int axis = 0; axis < s->r->batch_dims; axis++) like.batch_stride[axis] = 1;
    return stage_like(s, s->r, &like);
}

void *stage_bytes(stage *s, int64_t bytes) {
    return stage_like(s, s->r, &(stack){.dtype = REAMS_INT64, .rows = divide_up(bytes, 8), .cols = 1}).data;
}

stack stage_column_major(stage *s, const stack *from) {
    blas_view seen;
    if (goes_to_blas(from, &seen) && !seen.transposed) {
        stack same = *from;
        same.col_stride = seen.lead;
        return same;
    }
    stack copy = stage_like(s, s->r, from);
    if (s->status == REAMS_OK) s->status = copy_stack(s->ctx, s->r, from, &copy);
    return copy;
}

void *stage_pointers(stage *s, const stack *of) {
    stack pointers = stage_new(s, REAMS_INT64, 1, 1);
    stage_step(s, STAGE_POINTERS, &(staged){&pointers, of, .plan = reams_dtype_size(of->dtype)});
    return pointers.data;
}

void stage_step(stage *s, staging_step step, const staged *operands) {
    if (s->status != REAMS_OK || !operands->to->data) return;
    const stack *given[] = {operands->to, operands->from, operands->order, operands->largest};
    record r = *s->r;
    r.whole = operands->plan;
    for (int k = 0; k < COUNT_OF(given); k++) r.operand[k] = given[k] ? *given[k] : (stack){0};
    /* The steps on statuses, pivots and pointers are the same for every type. */
    bool is_typed = step != STAGE_CLEAR && step != STAGE_ORDER && step != STAGE_STATUS &&
                    step != STAGE_PIVOTS && step != STAGE_POINTERS;
    kernel_choice choice = {
        .file = "staging", .dtype = is_typed ? r.dtype : REAMS_FLOAT32, .variant = (int)step};
    s->status = launch_kernel(s->ctx, &choice, &r, r.count * operands->to->rows * operands->to->cols);
}

stack stage_input(stage *s, int plan, int64_t width, const stack *largest) {
    const stack *a = &s->r->operand[0];
    stack copy = stage_new(s, a->dtype, a->rows, width);
    copy.cols = a->cols;
    stage_step(s, STAGE_SCREEN, &(staged){a, .plan = plan});
    stage_step(s, STAGE_IN, &(staged){&copy, a, .largest = largest, .plan = plan});
    return copy;
}
