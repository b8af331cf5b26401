#include "cuda/direct/products.h"

#include "core/form.h"
#include "core/work/product.h"
#include "cuda/direct/product_sizes.h"
#include "cuda/direct/slices.h"
#include "cuda/direct/vector_products.h"
#include "kernels/variants.h"

#include <stdlib.h>

/* ---- A few small matrices times very many columns ---- */

enum { COLUMN = 3 }; /* see matmul_apply.h */
enum { APPLY_DEPTH = 8, APPLY_ROWS = 64, APPLY_LEAST_COLUMNS = 256, APPLY_RUN = 256 };
enum { APPLY_MANY = 1024 }; /* rows, over the whole batch */

/* Each result loads its whole column, which tiles of many rows would share. That costs most where a warp's
 * columns each lie along memory, and so far apart. */
static bool loads_too_much(const record *r) {
    const int64_t depth = r->operand[LEFT].cols, size = reams_dtype_size(r->dtype);
    if (thin_side(r) >= 8 && (depth > 5 || depth * size > 32)) return true;
    if (thin_side(r) <= 2 || results_of(r) < APPLY_MANY * APPLY_RUN) return false;
    const stack *c = &r->operand[PRODUCT];
    const bool lie_apart = c->rows > c->cols ? runs_down(c) && !runs_down(&r->operand[LEFT])
                                             : !runs_down(c) && runs_down(&r->operand[RIGHT]);
    return lie_apart ? depth > (size == 4 ? 5 : 3) : size == 16 && depth > 5;
}

static bool is_application(const record *r) {
    /* A thread's matrix pays for itself only over several steps, which matters once the card is full. Until
     * then, those steps are too slow unless the sums are short. */
    const int64_t least = r->count * thin_side(r) < APPLY_MANY ? APPLY_LEAST_COLUMNS : 4 * APPLY_RUN;
    const int64_t deepest = results_of(r) < APPLY_MANY * APPLY_RUN ? APPLY_DEPTH / 2 : APPLY_DEPTH;
    const int64_t depth = r->operand[LEFT].cols, most_rows = depth <= 2 ? APPLY_RUN : APPLY_ROWS;
    return depth <= deepest && !loads_too_much(r) && thin_side(r) <= most_rows && wide_side(r) >= least &&
           r->batch_dims + 3 <= RECORD_BATCH_DIMS;
}

/* Fewer where the threads would not fill the card, or have few loads in flight. */
static int steps_for(const record *r) {
    return results_of(r) < 1 << 20 || r->dtype == REAMS_COMPLEX128 ? 8 : 32;
}

typedef struct axis {
    int64_t extent, stride[4];
} axis;

static int by_falling_stride(const void *x, const void *y) {
    int64_t first = llabs(((const axis *)x)->stride[PRODUCT]),
            second = llabs(((const axis *)y)->stride[PRODUCT]);
    return (first < second) - (first > second);
}

/* The threads cover `apart` columns in the result's own order, and step through a stretch of several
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
    const int steps = steps_for(given);
    int64_t apart = round_up(divide_up(APPLY_RUN, per_column), 32), stretch = apart * steps;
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
    add_kernel(l, &(kernel_choice){"matmul_apply", r.dtype, steps, (int)a->cols}, &r, r.count);
}

/* ---- A patch of results for each group of threads ---- */

/* Of the fewest patches that cover the extent. */
static int patch_side(int64_t extent) { return (int)divide_up(extent, divide_up(extent, 4)); }

static int64_t count_patches(const record *r, int rows, int cols) {
    return r->count * divide_up(r->operand[PRODUCT].rows, rows) * divide_up(r->operand[PRODUCT].cols, cols);
}

/* A thread takes about 20 terms of each sum, or as few as 5 while the card is not full. Only then does a
 * patch have more than a warp. */
static void multiply_patches(launch_list *l, const record *r) {
    enum { FULL_CARD = 1 << 16 };
    const int rows = patch_side(r->operand[PRODUCT].rows), cols = patch_side(r->operand[PRODUCT].cols);
    const int64_t depth = r->operand[LEFT].cols, patches = count_patches(r, rows, cols);
    const int64_t to_fill = smaller(smaller(FULL_CARD / patches, depth / 10), PATCHES_BLOCK);
    const int sharing = bucket(to_fill, within_warp(divide_up(depth, 20), 2));
    add_kernel(
        l, &(kernel_choice){"matmul_patches", r->dtype, rows, sharing, cols, .variant = depth > DEEP ? 4 : 2},
        r, patches);
}

/* A thread takes part of a column, so that neighbours store along memory. */
static void multiply_outer(launch_list *l, const record *given) {
    enum { HEIGHT = 8 };
    const record r = runs_down(&given->operand[PRODUCT]) ? transposed_product(given) : *given;
    add_kernel(
        l, &(kernel_choice){"matmul_patches", r.dtype, HEIGHT, 1, 1, .variant = (int)r.operand[LEFT].cols},
        &r, count_patches(&r, HEIGHT, 1));
}

/* ---- Tiles ---- */

static int depth_of_step(const record *r) {
    return within_warp(smaller(r->operand[LEFT].cols, thin_side(r)), 4);
}

static void multiply_tiles(launch_list *l, const record *given) {
    const record oriented = runs_down(&given->operand[PRODUCT]) ? transposed_product(given) : *given,
                 *r = &oriented;
    const stack *c = &r->operand[PRODUCT];
    int rows = within_warp(c->rows, 4), cols = within_warp(c->cols, 4);
    int depth = depth_of_step(r);
    int variant = runs_down(&r->operand[LEFT]) * TILES_LEFT_DOWN +
                  runs_down(&r->operand[RIGHT]) * TILES_RIGHT_DOWN +
                  (r->operand[LEFT].cols > depth) * TILES_DEEP;
    add_kernel(l, &(kernel_choice){"matmul_tiles", r->dtype, rows, depth, cols, 0, variant}, r,
               r->count * divide_up(c->rows, rows) * divide_up(c->cols, cols));
}

/* ---- Choosing ---- */

enum { SHALLOW = 16 };

/* Of complex numbers, a tile's padding would cost more than the stores do. */
static bool suits_outer(const record *r) {
    return is_complex(r->dtype) && r->count > 1 && r->operand[LEFT].cols <= 2 && thin_side(r) > THIN / 2 &&
           wide_side(r) <= INT32_MAX / 2;
}

/* Few results, whose sums outweigh the joining of their shares. A sum has at most a block, so long ones must
 * be many. Each size of patch is a kernel, which little work would not repay. */
static bool suits_patches(const record *r) {
    enum { FEW_RESULTS = 48, WIDEST = 12 };
    const int64_t depth = r->operand[LEFT].cols, each = thin_side(r) * wide_side(r);
    if (wide_side(r) > WIDEST || each > FEW_RESULTS || depth <= 4 || 4 * depth < 3 * each) return false;
    return depth <= (r->count >= MULTIPROCESSORS ? 32 : 4) * DEEP && 2 * bytes_of_terms(r) > LITTLE;
}

/* A tile would be nearly empty, or its launch take longer than the work. */
static bool suits_results(const record *r) {
    const int64_t depth = r->operand[LEFT].cols;
    const bool are_few = depth >= DEEP && r->count > 1 && wide_side(r) <= THIN;
    const int64_t most = are_few ? 16 * LITTLE : depth > SHALLOW ? LITTLE : 0;
    return bytes_of_terms(r) <= (double)most && r->batch_dims < RECORD_BATCH_DIMS;
}

/* Many small members with hardly a sum. In double precision the tensor cores are better at the larger. */
static bool is_mostly_stores(const record *r) {
    enum { FEW_TERMS = 4, TINY = 16, SMALL = 96 };
    const int64_t depth = r->operand[LEFT].cols;
    if (r->count == 1 || depth > FEW_TERMS || r->dtype == REAMS_COMPLEX128) return false;
    const bool is_single = r->dtype == REAMS_FLOAT32 || r->dtype == REAMS_COMPLEX64;
    return wide_side(r) <= (is_single ? SMALL : TINY);
}

/* Short sums, or tiny matrices, of which a block takes many. The first are done before cuBLAS would have
 * returned; or else larger tiles must be nearly empty, and ours enough to fill the card. */
static bool suits_tiles(const record *r) {
    const int64_t depth = r->operand[LEFT].cols, size = reams_dtype_size(r->dtype);
    if (depth > SHALLOW && wide_side(r) > 16) return false;
    const int64_t steps = divide_up(depth, depth_of_step(r));
    if (steps <= 4 && bytes_of_terms(r) <= 8 * LITTLE && results_of(r) <= 2 * LITTLE / size) return true;
    const bool is_nearly_empty =
        wide_side(r) <= THIN ? depth < 256 : thin_side(r) * size <= 64 && depth <= (size == 4 ? SHALLOW : 4);
    return (is_nearly_empty || is_mostly_stores(r)) && results_of(r) >= steps << 15;
}

/* The best of our special kernels, or NULL where slices or cuBLAS are better. */
static lister *special_kernel(const record *r) {
    if (is_application(r)) return apply;
    if (thin_side(r) == 1) return vector_kernel(r);
    if (suits_outer(r)) return multiply_outer;
    if (suits_patches(r)) return multiply_patches;
    return suits_results(r) ? multiply_by_results : suits_tiles(r) ? multiply_tiles : NULL;
}

void list_own_product(launch_list *l, const record *r) {
    lister *list = special_kernel(r);
    if (!list && thin_side(r) == 1) list = multiply_vectors;
    if (!list) list = can_slice(r) ? list_slices : multiply_tiles;
    list(l, r);
}

bool beats_cublas(const gpu *g, const record *r) {
    return special_kernel(r) || (thin_side(r) > 1 && suits_slices(g, r));
}

/* A dot product uses no number twice, and so gains nothing by a lane's staging. */
fitness lane_product_fit(const record *r) {
    if (side_of(r) > 4 || is_integer(r->dtype) || r->parameter.product.conjugates) return UNFIT;
    return wide_side(r) == 1 && r->operand[LEFT].cols > 1 ? ABLE : BEST;
}
