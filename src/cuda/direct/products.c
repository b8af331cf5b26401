#include "cuda/direct/products.h"

#include "core/form.h"
#include "core/work/product.h"
#include "cuda/staging/packing.h"
#include "kernels/variants.h"

#include <stdlib.h>

enum { LEFT, RIGHT, PRODUCT, COLUMN };

static int within_warp(int64_t extent, int least) { return bucket(smaller(extent, 32), least); }

/* ---- A few small matrices times very many columns ---- */

enum { APPLY_DEPTH = 8, APPLY_ROWS = 64, APPLY_LEAST_COLUMNS = 256, APPLY_STEPS = 32, APPLY_RUN = 256 };
enum { APPLY_MANY = 1024 }; /* rows, over the whole batch */

static bool is_application(const record *r) {
    const stack *c = &r->operand[PRODUCT];
    /* A thread's matrix pays for itself only over several steps, which matters once the card is full. */
    const int64_t least =
        r->count * smaller(c->rows, c->cols) < APPLY_MANY ? APPLY_LEAST_COLUMNS : 4 * APPLY_RUN;
    return r->operand[LEFT].cols <= APPLY_DEPTH && smaller(c->rows, c->cols) <= APPLY_ROWS &&
           larger(c->rows, c->cols) >= least && r->batch_dims + 3 <= RECORD_BATCH_DIMS;
}

typedef struct axis {
    int64_t extent, stride[4];
} axis;

static int by_falling_stride(const void *x, const void *y) {
    int64_t first = llabs(((const axis *)x)->stride[PRODUCT]),
            second = llabs(((const axis *)y)->stride[PRODUCT]);
    return (first < second) - (first > second);
}

/* The threads cover `apart` columns in the result's own order, and step through a stretch of APPLY_STEPS
 * times as many. Stretches come last, so that all matrices take a stretch of columns while it is in the
 * cache. */
static void apply(launch_list *l, const record *given) {
    const stack *result = &given->operand[PRODUCT];
    record r = result->rows > result->cols ? transposed_product(given) : *given;
    stack *a = &r.operand[LEFT], *b = &r.operand[RIGHT], *c = &r.operand[PRODUCT];
    axis axes[RECORD_BATCH_DIMS] = {[1] = {c->rows, {a->row_stride, 0, c->row_stride}}};
    int count = 2;
    for (int i = 0; i < r.batch_dims; i++)
        axes[count++] = (axis){r.batch[i], {a->batch_stride[i], b->batch_stride[i], c->batch_stride[i]}};
    int64_t per_column = 1;
    for (int i = 1; i < count; i++)
        per_column *= llabs(axes[i].stride[PRODUCT]) < llabs(c->col_stride) ? axes[i].extent : 1;
    int64_t apart = round_up(divide_up(APPLY_RUN, per_column), 32), stretch = apart * APPLY_STEPS;
    axes[0] =
        (axis){divide_up(c->cols, stretch), {0, stretch * b->col_stride, stretch * c->col_stride, stretch}};
    axes[count++] = (axis){apart, {0, b->col_stride, c->col_stride, 1}};
    qsort(axes + 1, (size_t)count - 1, sizeof *axes, by_falling_stride);

    r.batch_dims = 0, r.count = 1;
    for (int i = 0; i < count; i++) {
        if (axes[i].extent == 1) continue;
        for (int k = 0; k <= COLUMN; k++) r.operand[k].batch_stride[r.batch_dims] = axes[i].stride[k];
        r.count *= r.batch[r.batch_dims++] = axes[i].extent;
    }
    b->col_stride *= apart, c->col_stride *= apart, r.operand[COLUMN].col_stride = apart;
    add_kernel(l, &(kernel_choice){"matmul_apply", r.dtype, APPLY_STEPS, (int)a->cols}, &r, r.count);
}

/* ---- Matrices times vectors, and the rest ---- */

static bool has_vector(const record *r) {
    return r->operand[PRODUCT].rows == 1 || r->operand[PRODUCT].cols == 1;
}

/* A whole block shares a row that is this long. */
enum { LONG_ROW = 4096, ROW_BLOCK = 256 };

static int sharing_for(int64_t depth) { return depth >= LONG_ROW ? ROW_BLOCK : within_warp(depth / 8, 1); }

static void add_rows(launch_list *l, const record *r, int sharing, int variant) {
    add_kernel(l, &(kernel_choice){"matmul_rows", r->dtype, 1, sharing, .variant = variant}, r,
               r->count * r->operand[PRODUCT].rows);
}

static void multiply_rows(launch_list *l, const record *given) {
    record r = given->operand[PRODUCT].cols == 1 ? *given : transposed_product(given);
    const stack *a = &r.operand[LEFT];
    bool along_rows = a->rows == 1 || llabs(a->col_stride) <= llabs(a->row_stride);
    add_rows(l, &r, along_rows ? sharing_for(a->cols) : 1, 0);
}

/* So few long sums would leave most of the card idle as tiles. */
static bool has_few_long_sums(const record *r) {
    enum { LEAST_DEPTH = 64, THIN = 16, MOST_WORK = 1 << 21 };
    const stack *c = &r->operand[PRODUCT];
    const int64_t depth = r->operand[LEFT].cols;
    if (smaller(c->rows, c->cols) > THIN) return false;
    return depth > LEAST_DEPTH && depth <= 8 * LONG_ROW && r->batch_dims < RECORD_BATCH_DIMS &&
           (double)(r->count * c->rows * c->cols) * (double)depth <= MOST_WORK;
}

/* The columns of the product become one more axis of the batch. */
static void multiply_by_columns(launch_list *l, const record *given) {
    record r = *given;
    const int axis = r.batch_dims++;
    r.count *= r.batch[axis] = r.operand[PRODUCT].cols, r.operand[LEFT].batch_stride[axis] = 0;
    for (stack *s = &r.operand[RIGHT]; s <= &r.operand[PRODUCT]; s++)
        s->batch_stride[axis] = s->col_stride, s->cols = 1;
    add_rows(l, &r, sharing_for(r.operand[LEFT].cols), 0);
}

/* cuBLAS is slow at dot products, and could not conjugate one. */
static bool takes_as_dots(const record *r) {
    const bool is_along_memory =
        llabs(r->operand[LEFT].col_stride) == 1 && llabs(r->operand[RIGHT].row_stride) == 1;
    return r->parameter.product.conjugates || (is_dot_product(r) && is_along_memory);
}

/* Too few to fill the card are cut into parts, whose sums a second launch adds up. */
static void multiply_dots(launch_list *l, const record *r) {
    enum { FULL_CARD = 512, FEW_PARTS = 4 };
    const int64_t depth = r->operand[LEFT].cols, parts = divide_up(depth, PART_OF_ROW);
    const int conjugates = r->parameter.product.conjugates ? ROWS_CONJUGATE : 0;
    if (r->count >= FULL_CARD || parts <= FEW_PARTS) {
        add_rows(l, r, sharing_for(depth), conjugates);
        return;
    }
    record first = *r, second = *r;
    stack sums = r->operand[PRODUCT];
    sums.rows = parts;
    first.operand[PRODUCT] = scratch_like(l, r, &sums);
    second.operand[LEFT] = transposed_stack(first.operand[PRODUCT]);
    first.parameter.product.alpha = (product_factor){1}, first.parameter.product.beta = (product_factor){0};
    add_rows(l, &first, ROW_BLOCK, conjugates | ROWS_IN_PARTS);
    add_rows(l, &second, ROW_BLOCK, ROWS_BY_ONES);
}

static bool runs_down(const stack *s) { return s->row_stride == 1 && s->col_stride != 1; }

static void multiply_tiles(launch_list *l, const record *given) {
    const record oriented = runs_down(&given->operand[PRODUCT]) ? transposed_product(given) : *given,
                 *r = &oriented;
    const stack *c = &r->operand[PRODUCT];
    int rows = within_warp(c->rows, 4), cols = within_warp(c->cols, 4);
    int depth = (int)smaller(within_warp(r->operand[LEFT].cols, 4), smaller(rows, cols));
    int variant = runs_down(&r->operand[LEFT]) * TILES_LEFT_DOWN +
                  runs_down(&r->operand[RIGHT]) * TILES_RIGHT_DOWN +
                  (r->operand[LEFT].cols > depth) * TILES_DEEP;
    add_kernel(l, &(kernel_choice){"matmul_tiles", r->dtype, rows, depth, cols, 0, variant}, r,
               r->count * divide_up(c->rows, rows) * divide_up(c->cols, cols));
}

void list_own_product(launch_list *l, const record *r) {
    (is_application(r)      ? apply
     : takes_as_dots(r)     ? multiply_dots
     : has_few_long_sums(r) ? multiply_by_columns
     : has_vector(r)        ? multiply_rows
                            : multiply_tiles)(l, r);
}

fitness lane_product_fit(const record *r) {
    return side_of(r) <= 4 && !is_integer(r->dtype) && !r->parameter.product.conjugates ? BEST : UNFIT;
}

fitness own_product_fit(const record *r) {
    enum { THIN = 16, SHALLOW = 32, DEEP = 256, LITTLE_WORK = 1 << 25, FEW_BYTES = 8 << 20 };
    const stack *c = &r->operand[PRODUCT];
    const int64_t depth = r->operand[LEFT].cols, size = reams_dtype_size(r->dtype);
    const double terms = (double)r->count * (double)depth;
    if (is_application(r) || takes_as_dots(r) || has_few_long_sums(r)) return BEST;
    /* So little work, in sums so short, is done before a call of cuBLAS would have returned. */
    const bool is_little = terms * (double)(c->rows * c->cols) <= LITTLE_WORK &&
                           (depth <= SHALLOW || terms * (double)((c->rows + c->cols) * size) <= FEW_BYTES);
    if (depth <= 1024 / size && is_little) return BEST;
    /* Our kernels do not split a long sum, or overlap its loads. That matters less where cuBLAS's tiles would
     * be nearly empty. */
    if (depth >= DEEP || (depth > SHALLOW && larger(c->rows, c->cols) > THIN)) return ABLE;
    return has_vector(r) || smaller(c->rows, c->cols) <= THIN ? BEST : ABLE;
}
