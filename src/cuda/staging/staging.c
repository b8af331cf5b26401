#include "cuda/staging/staging.h"

#include "core/form.h"
#include "core/work/product.h"

#include <string.h>

stage stage_open(launch_list *l, const record *r) {
    stage s = {l, r, &r->operand[INFO_OPERAND]};
    stage_step(&s, STAGE_CLEAR, &(staged){s.info});
    return s;
}

stack stage_new(stage *s, reams_dtype dtype, int64_t rows, int64_t cols) {
    stack like = {.dtype = dtype, .rows = rows, .cols = cols};
    for (int axis = 0; axis < s->r->batch_dims; axis++) like.batch_stride[axis] = 1;
    return scratch_like(s->list, s->r, &like);
}

stack stage_interleaved(stage *s, reams_dtype dtype, int64_t rows, int64_t cols) {
    stack made = stage_new(s, dtype, rows, cols);
    made.row_stride *= s->r->count, made.col_stride *= s->r->count;
    for (int axis = 0; axis < s->r->batch_dims; axis++) made.batch_stride[axis] /= rows * cols;
    return made;
}

static bool is_like_scratch(const record *r, const stack *out) {
    return out->data && (uintptr_t)out->data % 256 == 0 && out->col_stride == 1 &&
           out->row_stride == out->cols && r->batch_dims == 1 &&
           (r->count == 1 || out->batch_stride[0] == out->rows * out->cols);
}

stack stage_row_major(stage *s, const stack *out, int64_t rows, int64_t cols) {
    if (out && is_like_scratch(s->r, out)) return *out;
    return transposed_stack(stage_new(s, s->r->dtype, cols, rows));
}

stack stage_column_major(stage *s, const stack *from) {
    blas_view seen;
    if (goes_to_blas(from, &seen) && !seen.transposed) {
        stack same = *from;
        same.col_stride = seen.lead;
        return same;
    }
    stack copy = scratch_like(s->list, s->r, from);
    copy_stack(s->list, s->r, from, &copy);
    return copy;
}

stack stage_pointers(stage *s, const stack *of) {
    stack pointers = stage_new(s, REAMS_INT64, 1, 1);
    stage_step(s, STAGE_POINTERS, &(staged){&pointers, of, .plan = reams_dtype_size(of->dtype)});
    return pointers;
}

/* Tiles are square, unless the matrix is narrower or lower than that. */
static void list_copy(launch_list *l, staging_step step, record *r) {
    const stack *to = &r->operand[0];
    int bits = STAGED_TILE_BITS / 2;
    while (bits < STAGED_MOST_BITS && to->cols <= 1 << (STAGED_TILE_BITS - bits - 1)) bits++;
    while (bits > STAGED_TILE_BITS - STAGED_MOST_BITS && to->rows <= 1 << (bits - 1)) bits--;
    r->launch.staging.row_bits = bits;
    kernel_choice choice = {"staged_copy", r->dtype,
                            .wanted = wanted_operands(r) & (1 << STAGED_ORDER | 1 << STAGED_LARGEST),
                            .variant = (int)step};
    add_kernel(l, &choice, r,
               r->count * divide_up(to->rows, 1 << bits) *
                   divide_up(to->cols, 1 << (STAGED_TILE_BITS - bits)));
}

static void list_small_step(launch_list *l, staging_step step, record *r) {
    int64_t each = step == STAGE_DETERMINANT ? 1 : r->operand[0].rows * r->operand[0].cols;
    r->launch.staging.step = (int)step;
    add_kernel(l, &(kernel_choice){"staging", r->dtype}, r, r->count * each);
}

void list_pivot_product(launch_list *l, const record *r) {
    record step = *r;
    list_small_step(l, STAGE_DETERMINANT, &step);
}

void list_mending(launch_list *l, const record *r) {
    enum { WARP = 32, FEW_LINES = 128 };
    const int crew = r->operand[1].cols <= FEW_LINES ? WARP : r->op == OP_REFACTOR ? 1024 : 256;
    add_kernel(l, &(kernel_choice){"mend", r->dtype, crew, .variant = (int)r->op}, r, r->count);
}

void stage_step(stage *s, staging_step step, const staged *operands) {
    if (!operands->to->data) return;
    const stack *given[] = {operands->to, operands->from, operands->order, operands->largest};
    record r = *s->r;
    r.launch.staging.plan = (int)operands->plan;
    for (int k = 0; k < COUNT_OF(given); k++) r.operand[k] = given[k] ? *given[k] : (stack){0};
    (step <= STAGE_OUT ? list_copy : list_small_step)(s->list, step, &r);
}

void stage_call(stage *s, vendor which, vendor_call *call, const call_operands *given) {
    record r = *s->r;
    memcpy(r.operand, given->operand, sizeof given->operand);
    add_call(s->list, which, call, &r);
}

stack stage_largest(stage *s) {
    const stack *a = &s->r->operand[0];
    record r = *s->r;
    r.operand[0] = stage_new(s, real_dtype(a->dtype), a->cols, 1), r.operand[1] = *a;
    enum { BLOCK = 256, WARP = 32 };
    const int sharing = a->rows <= WARP ? 1 : WARP, columns = BLOCK / sharing;
    add_kernel(s->list, &(kernel_choice){"column_sizes", r.dtype, sharing, columns}, &r,
               r.count * divide_up(a->cols, columns));
    return r.operand[0];
}

stack stage_input(stage *s, int plan, const stack *largest) {
    const stack *a = &s->r->operand[0];
    const stack copy = stage_new(s, a->dtype, a->rows, a->cols);
    stage_step(s, STAGE_IN, &(staged){&copy, a, .largest = largest, .plan = plan | STAGE_ONLY_FINITE});
    return copy;
}

enum { TRIANGLES, SIDES, PIVOTS, SOLUTIONS };

stack stage_sides(stage *s, bool by_rows, stack *order) {
    const stack *b = &s->r->operand[SIDES], *pivots = &s->r->operand[PIVOTS];
    const int plan = s->r->parameter.plan;
    const stack *out = plan & PLAN_SWAPS_LAST ? NULL : &s->r->operand[SOLUTIONS];
    stack x = by_rows ? stage_row_major(s, out, b->rows, b->cols) : stage_new(s, b->dtype, b->rows, b->cols);
    *order = pivots->data ? stage_new(s, REAMS_INT32, b->rows, 1) : (stack){0};
    stage_step(s, STAGE_ORDER, &(staged){order, pivots});
    stage_step(s, STAGE_SCREEN, &(staged){&s->r->operand[TRIANGLES], .plan = plan});
    stage_step(s, STAGE_IN,
               &(staged){&x, b, plan & PLAN_SWAPS_LAST ? NULL : order,
                         .plan = PLAN_LU | STAGE_UNSCREENED | (plan & PLAN_CONJUGATE)});
    return x;
}

void stage_solutions(stage *s, const stack *x, const stack *order, int plan) {
    stage_step(s, STAGE_OUT,
               &(staged){&s->r->operand[SOLUTIONS], x, plan & PLAN_SWAPS_LAST ? order : NULL,
                         .plan = PLAN_LU | STAGE_FLAGS_OVERFLOW | (plan & PLAN_CONJUGATE)});
    list_mending(s->list, s->r);
}

void stage_lu_factors(stage *s, const stack *factors, const stack *order) {
    const stack *out = &s->r->operand[1];
    const bool is_shown = !s->r->parameter.is_inner; /* else OP_REFACTOR looks for overflow, at less cost */
    stage_step(s, STAGE_OUT,
               &(staged){out, factors, order,
                         .plan = PLAN_LU | STAGE_KEEPS_SINGULAR | is_shown * STAGE_FLAGS_OVERFLOW});
}
