#include "cuda/direct/products.h"

#include "core/form.h"
#include "core/work/product.h"
#include "kernels/tally.h"
#include "kernels/variants.h"

#include <math.h>
#include <stdlib.h>

enum { LEFT, RIGHT, PRODUCT, COLUMN };

static int within_warp(int64_t extent, int least) { return bucket(smaller(extent, 32), least); }

static bool runs_down(const stack *s) { return s->row_stride == 1 && s->col_stride != 1; }

static int64_t thin_side(const record *r) {
    return smaller(r->operand[PRODUCT].rows, r->operand[PRODUCT].cols);
}
static int64_t wide_side(const record *r) {
    return larger(r->operand[PRODUCT].rows, r->operand[PRODUCT].cols);
}
static int64_t results_of(const record *r) { return r->count * thin_side(r) * wide_side(r); }

/* ---- A few small matrices times very many columns ---- */

enum { APPLY_DEPTH = 8, APPLY_ROWS = 64, APPLY_LEAST_COLUMNS = 256, APPLY_STEPS = 32, APPLY_RUN = 256 };
enum { APPLY_MANY = 1024 }; /* rows, over the whole batch */

static bool is_application(const record *r) {
    /* A thread's matrix pays for itself only over several steps, which matters once the card is full. Until
     * then, those steps are too slow unless the sums are short. */
    const int64_t least = r->count * thin_side(r) < APPLY_MANY ? APPLY_LEAST_COLUMNS : 4 * APPLY_RUN;
    const int64_t deepest = results_of(r) < APPLY_MANY * APPLY_RUN ? APPLY_DEPTH / 2 : APPLY_DEPTH;
    /* Each result loads its whole column, which tiles of many rows would share. */
    const bool loads_too_much = thin_side(r) >= 8 && r->operand[LEFT].cols * reams_dtype_size(r->dtype) > 32;
    return r->operand[LEFT].cols <= deepest && !loads_too_much && thin_side(r) <= APPLY_ROWS &&
           wide_side(r) >= least && r->batch_dims + 3 <= RECORD_BATCH_DIMS;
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

/* ---- A result for each group of threads ---- */

/* A whole block shares a row that is this long. */
enum { LONG_ROW = 4096, ROW_BLOCK = 256, IN_FLIGHT = 8 };

/* A thread needs a dozen terms or two to pay for finding its row. */
static int sharing_for(int64_t depth, int64_t rows) {
    enum { FEW_ROWS = 2048, SHORT_ROW = 40 };
    if (depth >= (rows < FEW_ROWS ? LONG_ROW / 4 : LONG_ROW)) return ROW_BLOCK;
    return within_warp(divide_up(depth, depth > SHORT_ROW ? 24 : 12), 1);
}

/* Too few rows to fill the card are shared by several blocks each. */
static int64_t parts_for(int64_t depth, int64_t rows) {
    enum { FULL_CARD = 1024 };
    return depth <= 2 * LONG_ROW ? 1 : smaller(divide_up(depth, LONG_ROW), larger(FULL_CARD / rows, 1));
}

static void add_rows(launch_list *l, record *r, int sharing) {
    const int64_t depth = r->operand[LEFT].cols, rows = results_of(r);
    const int64_t parts = r->launch.parts = sharing == ROW_BLOCK ? parts_for(depth, rows) : 1;
    const int in_flight = depth <= IN_FLIGHT / 2 || r->dtype == REAMS_COMPLEX128 ? IN_FLIGHT / 2 : IN_FLIGHT;
    const int variant = ROWS_CONJUGATE * r->parameter.product.conjugates + ROWS_IN_PARTS * (parts > 1);
    (parts > 1 ? add_tallied_kernel : add_kernel)(
        l, &(kernel_choice){"matmul_rows", r->dtype, in_flight, sharing, .variant = variant}, r,
        rows * parts);
}

static bool has_sums_along_memory(const record *r) {
    const stack *a = &r->operand[LEFT], *b = &r->operand[RIGHT];
    if (b->cols > 1) return llabs(b->row_stride) <= llabs(b->col_stride);
    return a->rows == 1 || llabs(a->col_stride) <= llabs(a->row_stride);
}

/* Threads that lie across the sums share one only as far as they are too few to fill the card. */
static int sharing_across(int64_t depth, int64_t results) {
    enum { FULL_CARD = 1 << 16 };
    const int most = sharing_for(depth, results);
    return most == ROW_BLOCK ? most : (int)smaller(most, within_warp(divide_up(FULL_CARD, results), 1));
}

static void multiply_rows(launch_list *l, const record *given) {
    record r = given->operand[PRODUCT].cols == 1 ? *given : transposed_product(given);
    add_rows(
        l, &r,
        (has_sums_along_memory(given) ? sharing_for : sharing_across)(r.operand[LEFT].cols, results_of(&r)));
}

/* Neighbouring groups take neighbouring results, and the other axis of the product joins the batch. */
static void multiply_by_results(launch_list *l, const record *given) {
    record r = runs_down(&given->operand[PRODUCT]) ? *given : transposed_product(given);
    const int axis = r.batch_dims++;
    r.count *= r.batch[axis] = r.operand[PRODUCT].cols, r.operand[LEFT].batch_stride[axis] = 0;
    for (stack *s = &r.operand[RIGHT]; s <= &r.operand[PRODUCT]; s++)
        s->batch_stride[axis] = s->col_stride, s->cols = 1;
    add_rows(l, &r, sharing_across(r.operand[LEFT].cols, results_of(&r)));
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

/* ---- Tiles whose sums are shared out ---- */

typedef struct slicing {
    int width, warps; /* of a block */
    int64_t tiles, parts;
} slicing;

static int64_t tiles_of(const record *r, int width) {
    return r->count * divide_up(wide_side(r), SLICED_ROWS) * divide_up(thin_side(r), width);
}

/* Narrower tiles, more warps on each and then more blocks on each, until a card of this size is full. The
 * last block adds the parts one by one, which limits them. */
static slicing slicing_for(const record *r) {
    enum { MULTIPROCESSORS = 132, MOST_WARPS = 8, LEAST_PART = 128, LONG_SUM = 1024 };
    const int64_t depth = r->operand[LEFT].cols, size = reams_dtype_size(r->dtype);
    const bool is_narrow = size > 8 || tiles_of(r, 32) < MULTIPROCESSORS / 2;
    slicing s = {bucket(smaller(thin_side(r), is_narrow ? 16 : 32), 8)};
    s.warps = bucket(smaller(divide_up(depth, SLICE), MOST_WARPS), 1);
    s.tiles = tiles_of(r, s.width), s.parts = 1;
    while (s.warps > 1 && s.tiles * s.warps > MULTIPROCESSORS * SLICED_RESIDENT_WARPS(size, s.width))
        s.warps /= 2;
    if (depth < 3 * LEAST_PART) return s;
    const int64_t blocks = MULTIPROCESSORS * (depth >= LONG_SUM && s.tiles > MULTIPROCESSORS / 4 ? 2 : 1);
    const int64_t room = TALLY_SHARE_BYTES / (SLICED_ROWS * s.width * size);
    const int64_t most = smaller(depth / LEAST_PART, (int64_t)sqrt((double)depth / 3));
    s.parts = larger(1, smaller(smaller(blocks, room) / s.tiles, most));
    return s;
}

static void multiply_slices(launch_list *l, const record *given) {
    const slicing s = slicing_for(given);
    const stack *c = &given->operand[PRODUCT];
    record r = (s.width < 32 ? c->cols > c->rows : runs_down(c)) ? transposed_product(given) : *given;
    r.launch.parts = s.parts;
    const int variant = runs_down(&r.operand[LEFT]) * TILES_LEFT_DOWN +
                        runs_down(&r.operand[RIGHT]) * TILES_RIGHT_DOWN + (s.parts > 1) * TILES_IN_PARTS;
    (s.parts > 1 ? add_tallied_kernel : add_kernel)(
        l, &(kernel_choice){"matmul_slices", r.dtype, s.warps, .sides = s.width, .variant = variant}, &r,
        s.tiles * s.parts);
}

/* ---- Choosing ---- */

/* The work, as the bytes that one factor of every term would fill. Up to LITTLE, a kernel that shares no load
 * is done before a call of cuBLAS would have returned. */
static double bytes_of_terms(const record *r) {
    return (double)results_of(r) * (double)r->operand[LEFT].cols * (double)reams_dtype_size(r->dtype);
}

enum { LITTLE = 1 << 23, SHALLOW = 16, DEEP = 1024, THIN = 8 };

/* A tile would be nearly empty, or its launch take longer than the work. */
static bool suits_results(const record *r) {
    const int64_t depth = r->operand[LEFT].cols;
    const bool are_few = depth >= DEEP && r->count > 1 && wide_side(r) <= THIN;
    const int64_t most = are_few ? 16 * LITTLE : depth > SHALLOW ? LITTLE : 0;
    return bytes_of_terms(r) <= (double)most && r->batch_dims < RECORD_BATCH_DIMS;
}

/* cuBLAS is slow at dot products, and could not conjugate one. It is also slow at short sums, and at many
 * small members. Long sums along memory are about as quick here, which will do while the host's time counts.
 */
static bool suits_rows(const record *r) {
    const int64_t depth = r->operand[LEFT].cols, rows = wide_side(r);
    const bool has_unit_steps =
        llabs(r->operand[LEFT].col_stride) == 1 && llabs(r->operand[RIGHT].row_stride) == 1;
    if (r->parameter.product.conjugates || (rows == 1 && has_unit_steps)) return true;
    if (depth <= 12 || bytes_of_terms(r) <= LITTLE) return true;
    if (has_sums_along_memory(r) && bytes_of_terms(r) <= 16 * LITTLE) return true;
    if (depth >= DEEP) return has_sums_along_memory(r) && rows <= THIN;
    const bool is_short = depth <= (r->dtype == REAMS_COMPLEX128 ? 16 : 32);
    return r->count >= 1024 && (is_short || rows <= THIN / 2);
}

/* Short sums, or small matrices, of which a block takes many. The first are done before cuBLAS would have
 * returned; or else its tiles must be nearly empty, and ours enough to fill the card. */
static bool suits_tiles(const record *r) {
    const int64_t depth = r->operand[LEFT].cols, size = reams_dtype_size(r->dtype);
    if (depth > SHALLOW && wide_side(r) > 16) return false;
    const int64_t steps = divide_up(depth, depth_of_step(r));
    if (steps <= 4 && bytes_of_terms(r) <= 8 * LITTLE && results_of(r) <= 2 * LITTLE / size) return true;
    const bool is_nearly_empty = wide_side(r) <= 16 ? depth < 256 : thin_side(r) * size <= 64;
    return is_nearly_empty && results_of(r) >= steps << 15;
}

/* The kernel counts the places within a factor in 32 bits. */
static bool can_slice(const record *r) {
    for (const stack *s = &r->operand[LEFT]; s <= &r->operand[RIGHT]; s++)
        if (s->rows * (llabs(s->row_stride) + 1) + s->cols * (llabs(s->col_stride) + 1) > INT32_MAX)
            return false;
    return true;
}

/* They take about as long as cuBLAS's kernels, and a third of the host's time, which decides up to about 13
 * us of work. With a thin side they are quicker at any size; in double precision, while the cache holds the
 * factors. */
static bool suits_slices(const record *r) {
    enum { MOST_WORK = 130 << 20, TERMS_TO_FINISH = 24 };
    const slicing s = slicing_for(r);
    const int64_t depth = r->operand[LEFT].cols;
    const double larger_factor = bytes_of_terms(r) / (double)thin_side(r);
    if (!can_slice(r) || (real_dtype(r->dtype) == REAMS_FLOAT64 && larger_factor > 6 * LITTLE)) return false;
    if (thin_side(r) == 1) return larger_factor <= 3 * LITTLE && wide_side(r) >= SLICED_ROWS;
    if (thin_side(r) <= 2 * THIN && wide_side(r) >= SLICED_ROWS && depth > SHALLOW) return true;
    const double results = (double)s.tiles * SLICED_ROWS * s.width;
    const double term = is_complex(r->dtype) ? 3.5 : r->dtype == REAMS_FLOAT64 ? 1.15 : 1;
    return results * (double)(depth + TERMS_TO_FINISH) * term <= MOST_WORK;
}

/* The best of our kernels, or NULL where cuBLAS is better. */
static lister *best_kernel(const record *r) {
    if (is_application(r)) return apply;
    if (thin_side(r) == 1 && suits_rows(r)) return multiply_rows;
    if (thin_side(r) > 1 && suits_results(r)) return multiply_by_results;
    if (thin_side(r) > 1 && suits_tiles(r)) return multiply_tiles;
    return suits_slices(r) ? multiply_slices : NULL;
}

void list_own_product(launch_list *l, const record *r) {
    lister *list = best_kernel(r);
    if (!list) list = thin_side(r) == 1 ? multiply_rows : can_slice(r) ? multiply_slices : multiply_tiles;
    list(l, r);
}

fitness own_product_fit(const record *r) { return best_kernel(r) ? BEST : ABLE; }

fitness lane_product_fit(const record *r) {
    return side_of(r) <= 4 && !is_integer(r->dtype) && !r->parameter.product.conjugates ? BEST : UNFIT;
}
