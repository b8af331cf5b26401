#include "cuda/direct/slices.h"

#include "core/form.h"
#include "core/work/product.h"
#include "cuda/direct/sizes.h"
#include "kernels/tally.h"
#include "kernels/variants.h"

#include <math.h>
#include <stdlib.h>

enum { LEFT, RIGHT, PRODUCT };
enum { WARP = 32 };

/* ---- Tiles ---- */

/* The rows of a tile lie along the wide side of the product. */
typedef struct tiling {
    int rows, cols;
    int64_t tiles, parts;
    double time;
} tiling;

/* In microseconds on an H200, if the cache holds the factors. It is fitted to 600 shapes in each of their
 * tilings, and is mostly within a fifth. The busiest multiprocessor sets the pace; a block pays for its
 * products and for its copies; and the last of a tile's adds the parts one by one. */
static double time_of(const record *r, const tiling *t) {
    enum { TERMS_TO_FINISH = 27 };
    const double size = (double)reams_dtype_size(r->dtype), results = t->rows * t->cols,
                 parts = (double)t->parts;
    const double turns = (double)divide_up(t->tiles * t->parts, MULTIPROCESSORS) + 0.33;
    const double products = 3.7e-6 * results * (is_complex(r->dtype) ? 3.2 : 1),
                 copies = 1e-5 * (t->rows + t->cols) * (size + 1);
    const double joining = t->parts > 1 ? 1.7 + 1.5e-5 * parts * (results * size + 1500) : 0;
    return 3.3 + turns * ((double)r->operand[LEFT].cols / parts + TERMS_TO_FINISH) * (products + copies) +
           joining;
}

/* With whole sums, or with as many parts as give each multiprocessor one to three blocks. */
static void try_tile(const record *r, tiling t, tiling *best) {
    enum { LEAST_PART = 64, MOST_BLOCKS = 3 };
    t.tiles = r->count * divide_up(wide_side(r), t.rows) * divide_up(thin_side(r), t.cols);
    const int64_t room = TALLY_SHARE_BYTES / ((int64_t)t.rows * t.cols * reams_dtype_size(r->dtype));
    const int64_t most_parts = smaller(room / t.tiles, r->operand[LEFT].cols / LEAST_PART);
    for (int64_t blocks = 0; blocks <= MOST_BLOCKS; blocks++) {
        t.parts = blocks ? smaller(blocks * MULTIPROCESSORS / t.tiles, most_parts) : 1;
        if (blocks && t.parts < 2) continue;
        t.time = time_of(r, &t);
        if (t.time < best->time) *best = t;
    }
}

static tiling best_tiling(const record *r) {
    enum { FEW_TILES = 2 * MULTIPROCESSORS };
    const int widest = bucket(smaller(thin_side(r), WARP), SLICE);
    tiling best = {.time = INFINITY};
    try_tile(r, (tiling){WARP, widest}, &best);
    if (widest > SLICE && best.tiles <= FEW_TILES) try_tile(r, (tiling){WARP, widest / 2}, &best);
    if (wide_side(r) > WARP) try_tile(r, (tiling){2 * WARP, widest}, &best);
    return best;
}

/* ---- Choosing ---- */

/* The kernel has its strides, and counts lines and terms, in 32 bits. */
bool can_slice(const record *r) {
    for (const stack *s = &r->operand[LEFT]; s <= &r->operand[RIGHT]; s++)
        if (larger(larger(s->rows, s->cols), larger(llabs(s->row_stride), llabs(s->col_stride))) >
            INT32_MAX / 2)
            return false;
    return true;
}

/* The tensor cores of double precision are as quick as the plain ones of single, and easier to keep busy. */
static bool is_widened(const gpu *g, const record *r) {
    return (r->dtype == REAMS_FLOAT32 || r->dtype == REAMS_COMPLEX64) && has_double_tensor_cores(g);
}

static bool fits_cache(const record *r) {
    enum { CACHE_BYTES = 48 << 20 };
    const double lines = (double)(thin_side(r) + wide_side(r)),
                 results = (double)thin_side(r) * (double)wide_side(r);
    return (double)r->count * (lines * (double)r->operand[LEFT].cols + results) *
               (double)reams_dtype_size(r->dtype) <=
           CACHE_BYTES;
}

/* cuBLAS's tiles would be mostly empty. Even so, it is better at streaming long sums in double precision. */
static bool is_narrow(const record *r) {
    enum { THIN = 16, SHORT_SUM = 32 };
    const int64_t depth = r->operand[LEFT].cols;
    if (thin_side(r) > THIN) return false;
    return real_dtype(r->dtype) != REAMS_FLOAT64 || depth <= SHORT_SUM || fits_cache(r) ||
           (wide_side(r) <= THIN && r->dtype == REAMS_FLOAT64);
}

/* In double precision it is slow at short sums, unless the call is a single outer product. */
static bool is_shallow(const record *r) {
    enum { SHORT_SUM = 16 };
    const int64_t depth = r->operand[LEFT].cols;
    return real_dtype(r->dtype) == REAMS_FLOAT64 && depth < SHORT_SUM && (depth > 1 || r->count > 1);
}

/* Elsewhere cuBLAS's large tiles make up for it. For complex numbers it has a narrow one too. */
static bool gains_by_widening(const record *r) {
    enum { THIN = 64, SHORT_SUM = 96, LONG_SUM = 1024, SMALL = 512 };
    const int64_t depth = r->operand[LEFT].cols;
    const bool is_thin =
        thin_side(r) <= THIN && !(is_complex(r->dtype) && r->count == 1 && thin_side(r) <= WARP);
    return is_thin || depth <= SHORT_SUM || (r->count > 1 && depth >= LONG_SUM && thin_side(r) < SMALL);
}

/* But it has special kernels for complex outer products, and for tiny matrices in complex128. And long
 * complex sums are at their best there in a strip of full tiles. */
static bool is_special_to_cublas(const record *r) {
    enum { TINY = 16, LONG_SUM = 1024, LONG_STRIP = 768 };
    const int64_t depth = r->operand[LEFT].cols;
    if (!is_complex(r->dtype) || thin_side(r) <= SLICE) return false;
    if (depth >= LONG_SUM && wide_side(r) >= LONG_STRIP && thin_side(r) > 48 && thin_side(r) <= 96)
        return true;
    return depth == 1 || (r->dtype == REAMS_COMPLEX128 && wide_side(r) < TINY && depth <= 2 * TINY);
}

/* A whole product by way of cuBLAS takes the host 20 to 30 us. It shares out the sums of one product, but not
 * of a few. Streaming complex128 from memory, it makes up for a few parts. */
bool suits_slices(const gpu *g, const record *r) {
    enum { SHORT_SUM = 128 };
    if (!can_slice(r)) return false;
    const bool has_better_tiles = is_narrow(r) || is_shallow(r) || (is_widened(g, r) && gains_by_widening(r));
    if (has_better_tiles && !is_special_to_cublas(r)) return true;
    const tiling t = best_tiling(r);
    if (r->count > 1 && t.parts > (r->dtype == REAMS_COMPLEX128 && !fits_cache(r) ? 3 : 1)) return true;
    const int of_long_sums = !is_widened(g, r) ? 26 : is_complex(r->dtype) ? 22 : 31;
    return fits_cache(r) && t.time <= (r->operand[LEFT].cols <= SHORT_SUM ? 31 : of_long_sums);
}

/* ---- Launching ---- */

/* More until the card is full. With `room`, the slices that a step may have, this keeps a block within the 64
 * KiB of shared memory that every card has. */
static int layers_for(const record *r, const tiling *t, int warps_of_layer, int64_t room) {
    enum { MOST_WARPS = 8, FULL_CARD = 14 * MULTIPROCESSORS, SUMS_BYTES = 32 << 10 };
    const int64_t warps = smaller(FULL_CARD / (t->tiles * t->parts), MOST_WARPS);
    const int64_t of_use = smaller(warps / warps_of_layer, r->operand[LEFT].cols / t->parts / SLICE + 1);
    const int64_t with_room = smaller(SUMS_BYTES / (reams_dtype_size(r->dtype) * t->rows * t->cols), room);
    int layers = 1;
    while (layers <= smaller(of_use, with_room) / 2) layers *= 2;
    return layers;
}

static kernel_choice kernel_for(const record *r, const tiling *t) {
    enum { STEP_BYTES = 24 << 10, LONG_SUM = 200 };
    const bool is_halved = t->cols == WARP && (is_complex(r->dtype) || t->rows == WARP);
    const int64_t room = STEP_BYTES / (reams_dtype_size(r->dtype) * (t->rows + t->cols) * SLICE);
    const int layers = layers_for(r, t, t->rows / WARP << is_halved, room);
    const bool is_deep = layers > 1 || r->operand[LEFT].cols / t->parts > LONG_SUM;
    const int step = SLICE * (int)larger(layers, is_deep && t->cols < WARP && room >= 4 ? 4 : 2);
    const int variant = is_deep * TILES_DEEP + is_halved * TILES_HALVED + (t->parts > 1) * TILES_IN_PARTS;
    return (kernel_choice){"matmul_slices", r->dtype, t->rows, t->cols, layers, step, variant};
}

void list_slices(launch_list *l, const record *given) {
    const tiling t = best_tiling(given);
    const stack *c = &given->operand[PRODUCT];
    record r = (t.rows == t.cols ? runs_down(c) : c->cols > c->rows) ? transposed_product(given) : *given;
    r.launch.parts = t.parts;
    kernel_choice k = kernel_for(&r, &t);
    k.variant += runs_down(&r.operand[LEFT]) * TILES_LEFT_DOWN +
                 runs_down(&r.operand[RIGHT]) * TILES_RIGHT_DOWN +
                 runs_down(&r.operand[PRODUCT]) * TILES_PRODUCT_DOWN + is_widened(l->g, &r) * TILES_WIDENED;
    (t.parts > 1 ? add_tallied_kernel : add_kernel)(l, &k, &r, t.tiles * t.parts);
}
