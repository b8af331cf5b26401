#include "cpu/routes.h"

#include "core/form.h"
#include "core/work/product.h"
#include "core/work/routes.h"
#include "cpu/planners.h"
#include "cpu/quick/products/choices.h"
#include "cpu/runtime/job.h"
#include "cpu/sparse/sparse.h"

#include <math.h>
#include <string.h>

typedef struct cpu_route {
    route base;
    fitness (*fit)(const reams_context *ctx, const struct cpu_route *way,
                   const record *r);    /* NULL: always best */
    job_planner *plan[REAMS_INT64 + 1]; /* by type; NULL for one that it lacks */
    bool calls_blas;
    /* For lanes: the order up to which they beat LAPACK, with 16 lanes filled and with only one. */
    int lane_bytes, full, alone;
    bool is_quick;                           /* as in cpu/quick: the interpreter cannot call it */
    sparse_runner *sweep[REAMS_FLOAT64 + 1]; /* in place of a planner */
} cpu_route;

/* ---- Instruction sets ---- */

enum { BASELINE_BYTES = 16, AVX2_BYTES = 32, AVX512_BYTES = 64 };

int most_lane_bytes = AVX512_BYTES;

static bool is_supported(int lane_bytes) {
    if (lane_bytes > most_lane_bytes) return false;
#ifdef __x86_64__
    if (lane_bytes == AVX512_BYTES)
        return __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512bw");
    if (lane_bytes == AVX2_BYTES) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
    return lane_bytes == BASELINE_BYTES;
}

const char *best_lanes(void) {
    return is_supported(AVX512_BYTES) ? "avx512" : is_supported(AVX2_BYTES) ? "avx2" : "baseline";
}

reams_status check_cpu_provider(const reams_context *ctx, const char *name) {
    (void)ctx;
    if (is_supported(!strcmp(name, "avx512") ? AVX512_BYTES
                     : !strcmp(name, "avx2") ? AVX2_BYTES
                                             : BASELINE_BYTES))
        return REAMS_OK;
    return fail(REAMS_ERROR_UNAVAILABLE, "provider %s needs instructions that this CPU lacks", name);
}

/* ---- Fits ---- */

enum { LANES_LARGEST = 128 };

/* A QR first leaves the SVD less to do, or brings it within reach of the lanes. */
static bool is_tall_svd(const record *r) {
    enum { FEW_ROWS = 8 };
    const int64_t m = r->operand[0].rows, n = r->operand[0].cols;
    return r->op == OP_SVD && ((m > FEW_ROWS && m >= 2 * n) || (m > LANES_LARGEST && n <= LANES_LARGEST));
}

static int64_t lane_count(int lane_bytes, const record *r) { return lane_bytes >> (r->dtype % 2 ? 3 : 2); }

/* Between `alone` and `full`, the order grows as the square root of the lanes added. But where AVX2 is the
 * widest, LAPACK is narrower too. Unless the work is BLAS's products, a batch that fills the lanes of many
 * threads then reaches nearly as far as with 16 lanes; but not an SVD in only four. */
static bool beats_lapack(const cpu_route *way, const record *r, int64_t side) {
    enum { MANY_THREADS = 16 };
    const int64_t added = smaller(r->count, lane_count(way->lane_bytes, r)) - 1;
    const int64_t past = larger(side - way->alone, 0), reach = way->full - way->alone;
    const bool is_widest = way->lane_bytes == AVX2_BYTES && !is_supported(AVX512_BYTES);
    const bool reaches_far = r->op != OP_MATMUL && !(r->op == OP_SVD && lane_count(AVX2_BYTES, r) == 4);
    if (is_widest && reaches_far && r->count >= MANY_THREADS * lane_count(AVX2_BYTES, r))
        return 10 * past <= 9 * reach;
    return 15 * past * past <= added * reach * reach;
}

/* What a filled lane costs, as a share of what cpu/quick/sheets.c takes over the same member. It is a fit to
 * timings. The sheets have the widest vectors, and in a substitution they transpose nothing. */
static double share_of_sheets(const cpu_route *way, const record *r, int64_t sides) {
    const bool substitutes = r->op == OP_SUBSTITUTE;
    const double least = substitutes ? 0.3 : r->op == OP_CHOLESKY ? 0.25 : 0.125;
    const double n = (double)r->operand[0].rows, per_side = substitutes ? fmin(n / 8, 3) : 1;
    double growth = (n + per_side * (double)sides) / (is_complex(r->dtype) ? 80 : 200);
    if (is_supported(AVX512_BYTES)) growth *= way->lane_bytes < AVX512_BYTES ? 1.4 : substitutes ? 1 : 0.55;
    return least * (double)reams_dtype_size(real_dtype(r->dtype)) / 4 + growth;
}

/* Too many empty lanes lose. But a solve by sheets takes several records, which counts while it is small. */
static bool beats_sheets(const cpu_route *way, const record *r) {
    const bool substitutes = r->op == OP_SUBSTITUTE,
               has_sides = substitutes || r->op == OP_SOLVE || r->op == OP_INVERSE;
    const bool factors =
        r->op == OP_LU || r->op == OP_DETERMINANT || (r->op == OP_CHOLESKY && !is_complex(r->dtype));
    const int64_t n = r->operand[0].rows, sides = has_sides ? r->operand[1].cols : 0;
    if (!(has_sides || factors) || r->operand[0].cols != n || !is_supported(AVX2_BYTES)) return true;
    if (substitutes ? n + sides <= 20 : n <= 16) return true;
    const double members = (double)r->count + (substitutes ? 0 : 400 / (double)(n * n)),
                 lanes = (double)round_up(r->count, lane_count(way->lane_bytes, r));
    return way->lane_bytes > BASELINE_BYTES && members > share_of_sheets(way, r, sides) * lanes;
}

static fitness lanes_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    (void)ctx;
    int64_t side = larger(larger(r->operand[0].rows, r->operand[0].cols), r->operand[1].cols);
    if (side > LANES_LARGEST || !way->plan[r->dtype] || !is_supported(way->lane_bytes) || is_tall_svd(r))
        return UNFIT;
    if (way->is_quick && (r->op == OP_LU || r->op == OP_LU_PARTS) && r->operand[0].rows != r->operand[0].cols)
        return UNFIT;
    if (way->is_quick && r->op == OP_SUBSTITUTE && r->operand[2].data) return UNFIT; /* it has pivots */
    if (r->op == OP_MATMUL && r->parameter.product.conjugates) return UNFIT;
    if (r->op == OP_POLAR && side > way->full) return UNFIT; /* the SVD then takes its own route */
    if (!beats_lapack(way, r, side) || !beats_sheets(way, r)) return ABLE;
    /* A few matrices go to AVX2, whose roots and divisions are quicker, and whose workspace is half the size.
     */
    if (way->lane_bytes == AVX512_BYTES && r->count <= lane_count(AVX2_BYTES, r)) return ABLE;
    /* These have too little work to repay the transposing. */
    return r->op == OP_MATMUL && (is_dot_product(r) || is_tiny_product(r)) ? ABLE : BEST;
}

static fitness vectors_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    return (void)ctx, (void)r, is_supported(way->lane_bytes) ? BEST : UNFIT;
}

static fitness small_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    return (void)ctx, r->operand[0].rows <= way->full ? BEST : ABLE;
}

static fitness order_one_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    return (void)ctx, (void)way, r->operand[0].rows == 1 ? BEST : UNFIT;
}

#ifdef __x86_64__ /* for the kernels of cpu/quick */

/* With AVX-512, OpenBLAS has kernels for small matrices that pack nothing, and so leaves less to gain. */
static bool does_blas_pack_all(void) { return !is_supported(AVX512_BYTES); }

/* Rows that lie along memory, times a column. The lanes are better for a small matrix, and BLAS has threads
 * for a few very long rows. */
static bool takes_dots(const record *r) {
    const stack *a = &r->operand[0];
    const int64_t depth = a->cols * (is_complex(r->dtype) ? 2 : 1);
    if (has_short_rows(r)) return true;
    if (a->col_stride != 1 || depth < SHORT_ROW) return false;
    if (a->rows == 1) return r->operand[1].row_stride == 1;
    return depth > SHORT_ROW && (a->rows * a->cols <= 1 << 20 || (a->rows >= 256 && depth <= 1 << 14));
}

/* BLAS would spend too much of its time on packing such a product. But it has blocks for one that outgrows
 * the cache, and threads for one that we cannot share out. Packing also stops far rows from evicting each
 * other. */
static bool is_thin_product(const record *r) {
    enum { WIDE_BYTES = 256, CACHED_BYTES = 256 << 10, CLASHING_BYTES = 1024 };
    const stack *a = &r->operand[0], *b = &r->operand[1];
    const int64_t m = a->rows, k = a->cols, n = b->cols, size = reams_dtype_size(r->dtype);
    const double work = (double)m * (double)k * (double)n * (is_complex(r->dtype) ? 4 : 1);
    const bool is_wide = n * size > WIDE_BYTES, is_shallow = k <= 16;
    if (larger(k, n) > 1 << 20 ||
        (work > 1 << 22 && (double)r->count * (double)larger(m / (is_wide ? 24 : 120), 1) < 16))
        return false;
    if (k > 8 && k * n * size > CACHED_BYTES && n * size > (m < 8 ? WIDE_BYTES : 64)) return false;
    if (!is_shallow && b->row_stride * size % CLASHING_BYTES == 0) return false;
    if (k > 64 && (a->col_stride != 1 || a->row_stride * size % (4 * CLASHING_BYTES) == 0)) return false;
    /* Where it packs nothing, OpenBLAS is as quick at what is bound by the stores. */
    const bool is_unpacked = !does_blas_pack_all() && !is_complex(r->dtype) && work <= 1e6;
    const bool fills_one_vector = n * size > AVX512_BYTES / 2 && n * size <= AVX512_BYTES;
    if (!is_wide) return !(is_unpacked && fills_one_vector && m > 128 && k > 1 && k <= 32);
    if (is_unpacked && (is_shallow || m < 8)) return k == 1 || (m < 4 && k <= 8);
    return k <= (m < 8 ? 32 : 128);
}

/* Products with the rows of b and c along the vectors, or by dot products. Where many lanes hold whole
 * products, they are better, but for the dense squares, which are compiled apart. */
static fitness rows_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    (void)ctx;
    const stack *b = &r->operand[1], *c = &r->operand[2];
    if (is_integer(r->dtype) || !is_plain_product(r) || !is_supported(way->lane_bytes)) return UNFIT;
    if (c->cols == 1) return takes_dots(r) ? BEST : UNFIT;
    if (has_few_columns(r) && way->lane_bytes == AVX2_BYTES && does_blas_pack_all()) return BEST;
    const int64_t side = larger(larger(c->rows, c->cols), b->rows);
    if (c->cols == 0 || b->col_stride != 1 || c->col_stride != 1 || r->parameter.product.conjugates)
        return UNFIT;
    const cpu_route lanes = {.lane_bytes = is_supported(AVX512_BYTES) ? AVX512_BYTES : AVX2_BYTES, 8, 0};
    const bool is_special = !is_complex(r->dtype) && c->cols >= 3 && is_dense_square_product(r);
    if (!is_special && b->rows > 1 && beats_lapack(&lanes, r, side)) return UNFIT;
    if (is_complex(r->dtype) || side > way->full) return is_thin_product(r) ? BEST : UNFIT;
    return way->lane_bytes == AVX512_BYTES && side <= lane_count(AVX2_BYTES, r) ? ABLE : BEST;
}

static fitness eig_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    const int64_t n = r->operand[0].rows;
    return n > 1 && n <= way->full ? lanes_fit(ctx, way, r) : UNFIT;
}

enum { SMALLEST_SHEET = 9 };

/* They come after the lanes. Past `full`, the threads of BLAS count for more. */
static fitness sheets_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    const int64_t n = r->operand[0].rows;
    const bool is_square = r->operand[0].cols == n && (!r->operand[1].data || r->operand[1].cols == n);
    if (!is_square || n < SMALLEST_SHEET) return UNFIT;
    if (is_complex(r->dtype))
        return r->op == OP_LU && 4 * n <= 3 * way->full ? vectors_fit(ctx, way, r) : UNFIT;
    const bool is_serial = way->lane_bytes == AVX512_BYTES && n <= 2 * way->full && thread_limit(ctx) == 1;
    return n <= way->full || is_serial ? vectors_fit(ctx, way, r) : UNFIT;
}

/* These come after the lanes too. */
static fitness strips_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    const int64_t n = r->operand[0].rows, sides = r->operand[1].cols;
    const bool repays_threads = n > 128 && r->count < 4 && (double)n * (double)n * (double)sides > 1 << 27;
    return n <= way->full && !repays_threads ? vectors_fit(ctx, way, r) : UNFIT;
}

/* A matrix at a time: where the lanes' work would outgrow the first cache, or too few would be filled. */
static fitness expm_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    const int64_t n = r->operand[0].rows,
                  lanes = lane_count(is_supported(AVX512_BYTES) ? AVX512_BYTES : AVX2_BYTES, r);
    const bool is_better = n >= larger(24, 2 * lanes) || r->count <= n / 4;
    return !is_complex(r->dtype) && is_better && n <= way->full ? vectors_fit(ctx, way, r) : UNFIT;
}

/* Few columns of a pivoted Cholesky factor cost less by looking left. */
static fitness structured_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    if (r->op == OP_SEMIDEFINITE && r->operand[1].cols < r->operand[0].cols) return UNFIT;
    if (r->op == OP_LDL || r->op == OP_SEMIDEFINITE) { /* past these orders, sheets are better */
        if (r->operand[0].rows > (r->count < 8 ? SMALLEST_SHEET - 1 : r->op == OP_LDL ? 64 : 40))
            return UNFIT;
    }
    const fitness fit = lanes_fit(ctx, way, r);
    return fit != UNFIT && way->plan[r->dtype](r).run ? fit : UNFIT;
}

static fitness sums_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    (void)ctx;
    return is_supported(way->lane_bytes) && way->plan[r->dtype](r).run ? BEST : UNFIT;
}

#endif

static fitness lapack_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    (void)ctx;
    return way->plan[r->dtype] && way->plan[r->dtype](r).run ? BEST : UNFIT;
}

static bool goes_to_lapack(const reams_context *ctx, const record *r) {
    const cpu_route *usual = (const cpu_route *)choose_route(ctx, r, false);
    return usual && usual->calls_blas;
}

/* A QR first does not repay a matrix that is nearly square, unless the lanes then take its triangle. */
static fitness svd_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    const int64_t m = r->operand[0].rows, n = r->operand[0].cols;
    if (!is_tall_svd(r)) return lapack_fit(ctx, way, r);
    record square = {.op = OP_SVD, .dtype = r->dtype, .count = r->count};
    square.operand[0].rows = square.operand[0].cols = n;
    return m < 2 * n && goes_to_lapack(ctx, &square) ? lapack_fit(ctx, way, r) : UNFIT;
}

/* Only where LAPACK would take the SVDs or the eigenproblems within; or sooner, where narrow lanes would take
 * a second SVD that it can spare. */
static fitness composite_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    enum { UNIT_VALUES = 5, SOONEST = 40 };
    const bool spares = r->op == OP_RANK_SVD && r->operand[UNIT_VALUES].data &&
                        r->operand[0].rows >= SOONEST && !is_supported(AVX512_BYTES);
    record inner = *r;
    inner.op = r->op == OP_PENCIL ? OP_EIGH : OP_SVD;
    return spares || goes_to_lapack(ctx, &inner) ? lapack_fit(ctx, way, r) : UNFIT;
}

/* Or where it would take the QR. And for a few members, one record costs less than the expansion's many.
 * But it scales each side by itself, which a tiny matrix does not repay. */
static fitness lstsq_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    enum { FEW = 4, TINY = 8, MANY_SIDES = 512 };
    const stack *a = &r->operand[0];
    if (larger(a->rows, a->cols) <= TINY && r->operand[1].cols >= MANY_SIDES) return UNFIT;
    if (r->count <= FEW || larger(a->rows, a->cols) > LANES_LARGEST) return lapack_fit(ctx, way, r);
    record square = {.op = OP_SVD, .dtype = r->dtype, .count = r->count};
    square.operand[0].rows = square.operand[0].cols = smaller(a->rows, a->cols);
    return goes_to_lapack(ctx, &square) ? lapack_fit(ctx, way, r) : UNFIT;
}

/* Smaller ones may gain by the lanes, within the expansion. */
static fitness lu_parts_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    return r->operand[0].rows > 64 ? lapack_fit(ctx, way, r) : UNFIT;
}

/* A call of BLAS for each would cost more than the product. */
static bool is_short_matrix_vector(const record *r) {
    const stack *a = &r->operand[0], *b = &r->operand[1];
    return (a->rows == 1 || b->cols == 1) &&
           a->rows * a->cols * b->cols <= (is_complex(r->dtype) ? 64 : 1024);
}

/* So would claiming the BLAS, for so little work in all. */
static bool is_slight(const record *r) {
    const stack *a = &r->operand[0], *b = &r->operand[1];
    return r->count <= 4 && larger(larger(a->rows, a->cols), b->cols) <= 4;
}

/* Unless a provider is preferred, such small products are spared even the planning. */
static fitness gemm_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    if (r->parameter.product.conjugates) return UNFIT;
    if (!is_slight(r) && !is_short_matrix_vector(r) && !is_tiny_product(r)) return lapack_fit(ctx, way, r);
    return ctx->provider && lapack_fit(ctx, way, r) ? ABLE : UNFIT;
}

/* ---- The table ---- */

job_planner FLOATING(elements), WHOLE(elements), FLOATING(baseline), FLOATING(avx2), FLOATING(avx512);
job_planner IN_LAPACK(gemm), IN_LAPACK(lu), IN_LAPACK(refactor), IN_LAPACK(pivot_product),
    IN_LAPACK(cholesky), IN_LAPACK(qr), IN_LAPACK(substitute), IN_LAPACK(eigh), IN_LAPACK(eig),
    IN_LAPACK(svd), IN_LAPACK(expm), FLOATING(crews), IN_LAPACK(ldl), IN_LAPACK(explicit),
    IN_LAPACK(ldl_solve), IN_LAPACK(rank_svd), IN_LAPACK(order_one), IN_LAPACK(pencil), IN_LAPACK(lu_parts),
    FLOATING(lstsq), FLOATING(spectral);
job_planner REAL(factors_avx2), REAL(factors_avx512), REAL(products_avx2), REAL(products_avx512),
    COMPLEX(eig_avx2), COMPLEX(eig_avx512);
job_planner REAL(structured_avx2), REAL(structured_avx512), REAL(pencils_avx2), REAL(pencils_avx512);
job_planner REAL(sheets_avx2), REAL(sheets_avx512), REAL(expm_avx2), REAL(expm_avx512);
job_planner REAL(sums_avx2), WHOLE(sums_avx2), REAL(sums_avx512), WHOLE(sums_avx512);
sparse_runner sweeps_0, sweeps_1;
job_planner blocks_baseline_0, blocks_baseline_1, blocks_avx2_0, blocks_avx2_1, blocks_avx512_0,
    blocks_avx512_1;

#define ROUTE(...) &(const cpu_route){__VA_ARGS__}.base
#define LOOPS ROUTE({"baseline"}, .plan = {FLOATING(elements), WHOLE(elements)})
#define SWEEPS ROUTE({"baseline"}, .sweep = {sweeps_0, sweeps_1})
#define CREWS ROUTE({"baseline"}, .plan = {FLOATING(crews)})
#define SMALL_CREWS(most) ROUTE({"baseline"}, small_fit, {FLOATING(crews)}, .full = most)
#define LAPACK(name, fit) ROUTE({"lapack"}, fit, {IN_LAPACK(name)}, .calls_blas = true)
#define FUSED_LAPACK(name, fit)                                                                              \
    ROUTE({"lapack", .is_fused = true}, fit, {IN_LAPACK(name)}, .calls_blas = true)
#define FUSED_LOOPS(name) ROUTE({"baseline", .is_fused = true}, lapack_fit, {IN_LAPACK(name)})
#define ORDER_ONE ROUTE({"baseline"}, order_one_fit, {IN_LAPACK(order_one)}, .is_quick = true)
#define BESIDE_LAPACK(name) ROUTE({"lapack"}, .plan = {IN_LAPACK(name)}) /* plain loops, with no BLAS */

#define LANES_OF(set, bytes, is_fused, full, alone)                                                          \
    ROUTE({#set, is_fused}, lanes_fit, {FLOATING(set)}, .lane_bytes = bytes, full, alone)
#define BLOCKS_OF(set, bytes, ...)                                                                           \
    ROUTE({#set}, vectors_fit, {blocks_##set##_0, blocks_##set##_1}, .lane_bytes = bytes)
#define QUICK_OF(set, bytes, is_fused, full, alone)                                                          \
    ROUTE({#set, is_fused}, lanes_fit, {REAL(factors_##set)}, .lane_bytes = bytes, full, alone, true)
#define ROWS_OF(set, bytes, full)                                                                            \
    ROUTE({#set}, rows_fit, {REAL(products_##set), REAL(products_##set)}, .lane_bytes = bytes, full,         \
          .is_quick = true)
#define SUMS_OF(set, bytes, ...)                                                                             \
    ROUTE({#set}, sums_fit, {REAL(sums_##set), REAL(sums_##set), WHOLE(sums_##set)}, .lane_bytes = bytes,    \
          .is_quick = true)
#define STRUCTURED_OF(set, bytes, is_fused, blas, full)                                                      \
    ROUTE({#set, is_fused}, structured_fit, {REAL(structured_##set)}, .calls_blas = blas, bytes, full, 2,    \
          true)
#define SHEETS_OF(set, bytes, blas, most)                                                                    \
    ROUTE({#set}, sheets_fit, {REAL(sheets_##set), REAL(sheets_##set)}, .calls_blas = blas, bytes, most, 0,  \
          true)
#define STRIPS_OF(set, bytes, most)                                                                          \
    ROUTE({#set}, strips_fit, {REAL(sheets_##set), REAL(sheets_##set)}, .calls_blas = true, bytes, most, 0,  \
          true)
#define EXPM_OF(set, bytes, most)                                                                            \
    ROUTE({#set}, expm_fit, {REAL(expm_##set)}, .lane_bytes = bytes, most, .is_quick = true)
#define PENCILS_OF(set, bytes, alone)                                                                        \
    ROUTE({#set, true}, lanes_fit, {REAL(pencils_##set)}, .lane_bytes = bytes,                               \
          (bytes) == AVX512_BYTES ? 180 : 128, alone, true)
#define EIG_OF(set, bytes, full, alone)                                                                      \
    ROUTE({#set}, eig_fit, {NULL, NULL, COMPLEX(eig_##set)}, .calls_blas = true, bytes, full, alone, true)

/* The routes of one kind for the vectors that are wider than the baseline's, and then another. */
#ifdef __x86_64__
#define WIDE_THEN(last, kind, ...)                                                                           \
    kind(avx512, AVX512_BYTES, __VA_ARGS__), kind(avx2, AVX2_BYTES, __VA_ARGS__), last
#else
#define WIDE_THEN(last, ...) last
#endif
#define BLOCKS WIDE_THEN(BLOCKS_OF(baseline, BASELINE_BYTES, ), BLOCKS_OF, )
#define EVERY_WIDTH(...) WIDE_THEN(LANES_OF(baseline, BASELINE_BYTES, __VA_ARGS__), LANES_OF, __VA_ARGS__)
#define LANES(full, alone) EVERY_WIDTH(false, full, alone)
#define FUSED_LANES(full, alone) EVERY_WIDTH(true, full, alone)
#define QUICK_LANES(full, alone) WIDE_THEN(LANES(full, alone), QUICK_OF, false, LANES_LARGEST, 24)
#define FUSED_QUICK_LANES(full, alone) WIDE_THEN(FUSED_LANES(full, alone), QUICK_OF, true, LANES_LARGEST, 24)

const route_list cpu_routes[OP_COUNT] = {
    [OP_MAP] = ROUTES(LOOPS),
    [OP_FIRST_FAILURE] = NO_ROUTES,
    [OP_SUM] = ROUTES(WIDE_THEN(LOOPS, SUMS_OF, )),
    [OP_MATMUL] = ROUTES(WIDE_THEN(LANES(8, 0), ROWS_OF, 64), LAPACK(gemm, gemm_fit), LOOPS),

    [OP_LU] = ROUTES(QUICK_LANES(64, 6), WIDE_THEN(LAPACK(lu, lapack_fit), SHEETS_OF, true, 512)),
    [OP_REFACTOR] = ROUTES(BESIDE_LAPACK(refactor)),
    [OP_CHOLESKY] = ROUTES(QUICK_LANES(64, 6), WIDE_THEN(LAPACK(cholesky, lapack_fit), SHEETS_OF, true, 512)),
    [OP_QR] = ROUTES(QUICK_LANES(64, 12), LAPACK(qr, lapack_fit)),
    [OP_SUBSTITUTE] = ROUTES(QUICK_LANES(64, 6), WIDE_THEN(LAPACK(substitute, lapack_fit), STRIPS_OF, 384)),
    [OP_PIVOT_PRODUCT] = ROUTES(BESIDE_LAPACK(pivot_product)),
    [OP_SOLVE] = ROUTES(FUSED_QUICK_LANES(64, 8)),
    [OP_INVERSE] = ROUTES(FUSED_QUICK_LANES(64, 12)),
    [OP_DETERMINANT] = ROUTES(FUSED_QUICK_LANES(64, 8)),

    [OP_EIGH] = ROUTES(ORDER_ONE, LANES(96, 24), LAPACK(eigh, lapack_fit)),
    [OP_EIG] = ROUTES(ORDER_ONE, WIDE_THEN(LAPACK(eig, lapack_fit), EIG_OF, 48, 16)),
    [OP_SVD] = ROUTES(LANES(128, 16), LAPACK(svd, svd_fit)),
    [OP_PENCIL] = ROUTES(WIDE_THEN(FUSED_LAPACK(pencil, composite_fit), PENCILS_OF, 24)),
    [OP_ITERATION] = NO_ROUTES,
    [OP_FIT_COLUMNS] = NO_ROUTES,
    [OP_ONE_NORM] = NO_ROUTES,
    [OP_POLAR] = ROUTES(LANES(4, 4)),
    [OP_LSTSQ] =
        ROUTES(ROUTE({"lapack", .is_fused = true}, lstsq_fit, {FLOATING(lstsq)}, .calls_blas = true)),
    [OP_RANK_SVD] = ROUTES(FUSED_LAPACK(rank_svd, composite_fit)),
    [OP_SPECTRAL] = ROUTES(ROUTE({"lapack"}, .plan = {FLOATING(spectral)})),
    [OP_EXPM] = ROUTES(WIDE_THEN(LANES(32, 3), EXPM_OF, 128), LAPACK(expm, lapack_fit)),
    [OP_CHOLESKY_INVERSE] =
        ROUTES(WIDE_THEN(FUSED_LAPACK(explicit, lapack_fit), STRUCTURED_OF, true, true, 192)),
    [OP_REFLECTORS] = ROUTES(WIDE_THEN(FUSED_LAPACK(explicit, lapack_fit), STRUCTURED_OF, true, true, 192)),
    [OP_LDL_SOLVE] = ROUTES(WIDE_THEN(FUSED_LOOPS(ldl_solve), STRUCTURED_OF, true, false, 64)),
    [OP_LU_PARTS] = ROUTES(WIDE_THEN(FUSED_LAPACK(lu_parts, lu_parts_fit), QUICK_OF, true, 96, 24)),

    [OP_LDL] = ROUTES(
        WIDE_THEN(WIDE_THEN(SMALL_CREWS(96), SHEETS_OF, false, 2048), STRUCTURED_OF, false, false, 192),
        LAPACK(ldl, lapack_fit)),
    [OP_UNPACK_LDL] = ROUTES(CREWS),
    [OP_UNPACK_LU] = ROUTES(CREWS),
    [OP_SWAP_ROWS] = ROUTES(CREWS),
    [OP_SEMIDEFINITE] =
        ROUTES(WIDE_THEN(WIDE_THEN(CREWS, SHEETS_OF, false, 1 << 20), STRUCTURED_OF, false, false, 192)),
    [OP_TRIDIAGONAL] = ROUTES(WIDE_THEN(CREWS, STRUCTURED_OF, false, false, 512)),

    [OP_SPARSE_GATHER] = ROUTES(SWEEPS),
    [OP_SPARSE_GRAM] = ROUTES(SWEEPS),
    [OP_SWEEP] = ROUTES(SWEEPS),
    [OP_BLOCKS] = ROUTES(BLOCKS),
};

/* ---- Following a route ---- */

fitness cpu_fit(const reams_context *ctx, const route *way, const record *r) {
    const cpu_route *own = (const cpu_route *)way;
    return own->fit ? own->fit(ctx, own, r) : BEST;
}

job_planner *planner_for_packs(const reams_context *ctx, const record *r) {
    const cpu_route *chosen = NULL;
    for (route_list way = cpu_routes[r->op]; *way; way++) {
        const cpu_route *own = (const cpu_route *)*way;
        if (own->is_quick) continue;
        const bool is_preferred =
            own->lane_bytes && ctx->provider && !strcmp(ctx->provider, (*way)->provider);
        if (is_preferred || (!chosen && (!own->lane_bytes || is_supported(own->lane_bytes)))) chosen = own;
    }
    return chosen ? chosen->plan[r->dtype] : NULL;
}

reams_status cpu_run(const reams_context *ctx, const route *way, const record *r) {
    const cpu_route *own = (const cpu_route *)way;
    if (is_sparse(r->op)) return own->sweep[r->dtype](r, thread_limit(ctx)), REAMS_OK;
    const job j = own->plan[r->dtype](r);
    return run_job(ctx, r, &j, own->calls_blas);
}

reams_status cpu_measure_scratch(const reams_context *ctx, const route *way, const record *r,
                                 int64_t *bytes) {
    const cpu_route *own = (const cpu_route *)way;
    if (is_sparse(r->op)) return *bytes = 0, REAMS_OK;
    const job j = own->plan[r->dtype](r);
    *bytes = job_scratch(ctx, r, &j, own->calls_blas);
    return REAMS_OK;
}
