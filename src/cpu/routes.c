#include "cpu/routes.h"

#include "core/form.h"
#include "core/work/product.h"
#include "core/work/routes.h"
#include "cpu/quick/choices.h"
#include "cpu/runtime/job.h"
#include "cpu/sparse/sparse.h"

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
 * threads then reaches nearly as far as with 16 lanes. */
static bool beats_lapack(const cpu_route *way, const record *r, int64_t side) {
    enum { MANY_THREADS = 16 };
    const int64_t added = smaller(r->count, lane_count(way->lane_bytes, r)) - 1;
    const int64_t past = larger(side - way->alone, 0), reach = way->full - way->alone;
    const bool is_widest = way->lane_bytes == AVX2_BYTES && !is_supported(AVX512_BYTES);
    if (is_widest && r->count >= MANY_THREADS * lane_count(AVX2_BYTES, r) && r->op != OP_MATMUL)
        return 10 * past <= 9 * reach;
    return 15 * past * past <= added * reach * reach;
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
    if (!beats_lapack(way, r, side)) return ABLE;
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

/* Rows that lie along memory, times a column. BLAS has threads for a large matrix, and the lanes are better
 * for a small one. */
static bool takes_dots(const record *r) {
    const stack *a = &r->operand[0];
    const int64_t depth = a->cols * (is_complex(r->dtype) ? 2 : 1);
    if (has_short_rows(r)) return true;
    if (a->col_stride != 1 || depth < SHORT_ROW) return false;
    if (a->rows == 1) return r->operand[1].row_stride == 1;
    if (depth == SHORT_ROW) return false;
    if (does_blas_pack_all()) return depth <= 128 || (depth <= 4096 && a->rows * depth <= 1 << 20);
    return is_complex(r->dtype) ? larger(a->rows, a->cols) <= 64 : depth <= 128;
}

/* BLAS would spend longer packing such a product than on multiplying. But it has blocks for one that outgrows
 * the cache, and threads for a few long ones. Many long rows may also evict each other. */
static bool is_thin_product(const record *r) {
    const int64_t m = r->operand[2].rows, k = r->operand[0].cols, n = r->operand[2].cols;
    const bool do_rows_clash = r->operand[1].row_stride % 128 == 0;
    if (m > INT32_MAX) return false;
    /* In bands, which our own threads share. */
    if (m > 64 && n > 64 && n <= 4096 && k <= 8) return true;
    if (does_blas_pack_all() && m >= 256 && n <= 64 && k <= 24) return true;
    if (does_blas_pack_all() && n <= 16 && k <= 8192 && r->operand[0].col_stride == 1 &&
        r->operand[0].row_stride % 128)
        return m >= 256 || m * k * n <= 1 << 23 || r->count >= 16;
    const bool is_shallow = n <= 8 || (m <= 64 && !do_rows_clash) ? k <= 64 : n <= 256 ? k <= 16 : m + k <= 8;
    const bool is_thin = is_shallow || (does_blas_pack_all() && n <= 64 && k * n <= 4096);
    return is_thin && m * n + (m + n) * k <= 1 << 18 && (m * k * n <= 1 << 20 || r->count >= 16);
}

/* A complex product has four times the work for the same packing. */
static bool is_thin_complex_product(const record *r) {
    const int64_t m = r->operand[2].rows, k = r->operand[0].cols, n = r->operand[2].cols;
    if (m > INT32_MAX || k * n > 1 << 14) return false;
    return k <= 2 || (k <= 8 && n <= 64) || (m <= 16 && n <= 16);
}

/* Products with the rows of b and c along the vectors, or by dot products. Where many lanes hold whole
 * products, they are better, but for the dense squares, which are compiled apart. */
static fitness rows_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    (void)ctx;
    const stack *b = &r->operand[1], *c = &r->operand[2];
    if (is_integer(r->dtype) || !is_plain_product(r) || !is_supported(way->lane_bytes)) return UNFIT;
    if (c->cols == 1) return takes_dots(r) ? BEST : UNFIT;
    if (has_few_columns(r) && does_blas_pack_all()) return BEST;
    const int64_t side = larger(larger(c->rows, c->cols), b->rows);
    if (c->cols == 0 || b->col_stride != 1 || c->col_stride != 1 || r->parameter.product.conjugates)
        return UNFIT;
    const cpu_route lanes = {.lane_bytes = is_supported(AVX512_BYTES) ? AVX512_BYTES : AVX2_BYTES, 8, 0};
    const bool is_special = !is_complex(r->dtype) && c->cols >= 3 && is_dense_square_product(r);
    if (!is_special && b->rows > 1 && beats_lapack(&lanes, r, side)) return UNFIT;
    if (is_complex(r->dtype)) return is_thin_complex_product(r) ? BEST : UNFIT;
    if (side > way->full) return is_thin_product(r) ? BEST : UNFIT;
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
    return is_square && n >= SMALLEST_SHEET && n <= way->full && way->plan[r->dtype]
               ? vectors_fit(ctx, way, r)
               : UNFIT;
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
    return way->plan[r->dtype] && !is_tall_svd(r) && way->plan[r->dtype](r).run ? BEST : UNFIT;
}

static bool goes_to_lapack(const reams_context *ctx, const record *r) {
    const cpu_route *usual = (const cpu_route *)choose_route(ctx, r, false);
    return usual && usual->calls_blas;
}

/* Only where LAPACK would take the SVDs or the eigenproblems within. */
static fitness composite_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    record inner = *r;
    inner.op = r->op == OP_PENCIL ? OP_EIGH : OP_SVD;
    return goes_to_lapack(ctx, &inner) ? lapack_fit(ctx, way, r) : UNFIT;
}

/* Or where it would take the QR. And for a few members, one record costs less than the expansion's many. */
static fitness lstsq_fit(const reams_context *ctx, const cpu_route *way, const record *r) {
    enum { FEW = 4 };
    const stack *a = &r->operand[0];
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

/* The build compiles each kind of code once for each type, in the order of reams_dtype. */
#define REAL(name) name##_0, name##_1
#define COMPLEX(name) name##_2, name##_3
#define WHOLE(name) name##_4, name##_5
#define FLOATING(name) REAL(name), COMPLEX(name)
#define IN_LAPACK(name) lapack_0_##name, lapack_1_##name, lapack_2_##name, lapack_3_##name

job_planner FLOATING(elements), WHOLE(elements), FLOATING(baseline), FLOATING(avx2), FLOATING(avx512);
job_planner IN_LAPACK(gemm), IN_LAPACK(lu), IN_LAPACK(refactor), IN_LAPACK(pivot_product),
    IN_LAPACK(cholesky), IN_LAPACK(qr), IN_LAPACK(substitute), IN_LAPACK(eigh), IN_LAPACK(eig),
    IN_LAPACK(svd), IN_LAPACK(expm), IN_LAPACK(crews), IN_LAPACK(ldl), IN_LAPACK(explicit),
    IN_LAPACK(ldl_solve), IN_LAPACK(rank_svd), IN_LAPACK(order_one), IN_LAPACK(pencil), IN_LAPACK(lu_parts),
    FLOATING(lstsq), FLOATING(spectral);
job_planner REAL(factors_avx2), REAL(factors_avx512), REAL(products_avx2), REAL(products_avx512),
    COMPLEX(eig_avx2), COMPLEX(eig_avx512);
job_planner REAL(structured_avx2), REAL(structured_avx512), REAL(pencils_avx2), REAL(pencils_avx512);
job_planner REAL(sheets_avx2), REAL(sheets_avx512);
job_planner REAL(sums_avx2), WHOLE(sums_avx2), REAL(sums_avx512), WHOLE(sums_avx512);
sparse_runner sweeps_0, sweeps_1;
job_planner blocks_baseline_0, blocks_baseline_1, blocks_avx2_0, blocks_avx2_1, blocks_avx512_0,
    blocks_avx512_1;

#define ROUTE(...) &(const cpu_route){__VA_ARGS__}.base
#define LOOPS ROUTE({"baseline"}, .plan = {FLOATING(elements), WHOLE(elements)})
#define SWEEPS ROUTE({"baseline"}, .sweep = {sweeps_0, sweeps_1})
#define CREWS ROUTE({"baseline"}, .plan = {IN_LAPACK(crews)})
#define SMALL_CREWS(most) ROUTE({"baseline"}, small_fit, {IN_LAPACK(crews)}, .full = most)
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
    ROUTE({#set}, sheets_fit, {REAL(sheets_##set)}, .calls_blas = blas, bytes, most, 0, true)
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

    [OP_LU] = ROUTES(QUICK_LANES(64, 6), WIDE_THEN(LAPACK(lu, lapack_fit), SHEETS_OF, true, 384)),
    [OP_REFACTOR] = ROUTES(BESIDE_LAPACK(refactor)),
    [OP_CHOLESKY] = ROUTES(QUICK_LANES(64, 6), WIDE_THEN(LAPACK(cholesky, lapack_fit), SHEETS_OF, true, 384)),
    [OP_QR] = ROUTES(QUICK_LANES(64, 12), LAPACK(qr, lapack_fit)),
    [OP_SUBSTITUTE] = ROUTES(QUICK_LANES(64, 6), LAPACK(substitute, lapack_fit)),
    [OP_PIVOT_PRODUCT] = ROUTES(BESIDE_LAPACK(pivot_product)),
    [OP_SOLVE] = ROUTES(FUSED_QUICK_LANES(64, 8)),
    [OP_INVERSE] = ROUTES(FUSED_QUICK_LANES(64, 12)),
    [OP_DETERMINANT] = ROUTES(FUSED_QUICK_LANES(64, 8)),

    [OP_EIGH] = ROUTES(ORDER_ONE, LANES(96, 24), LAPACK(eigh, lapack_fit)),
    [OP_EIG] = ROUTES(ORDER_ONE, WIDE_THEN(LAPACK(eig, lapack_fit), EIG_OF, 48, 16)),
    [OP_SVD] = ROUTES(LANES(128, 16), LAPACK(svd, lapack_fit)),
    [OP_PENCIL] = ROUTES(WIDE_THEN(FUSED_LAPACK(pencil, composite_fit), PENCILS_OF, 24)),
    [OP_ITERATION] = NO_ROUTES,
    [OP_FIT_COLUMNS] = NO_ROUTES,
    [OP_ONE_NORM] = NO_ROUTES,
    [OP_POLAR] = ROUTES(LANES(4, 4)),
    [OP_LSTSQ] =
        ROUTES(ROUTE({"lapack", .is_fused = true}, lstsq_fit, {FLOATING(lstsq)}, .calls_blas = true)),
    [OP_RANK_SVD] = ROUTES(FUSED_LAPACK(rank_svd, composite_fit)),
    [OP_SPECTRAL] = ROUTES(ROUTE({"lapack"}, .plan = {FLOATING(spectral)})),
    [OP_EXPM] = ROUTES(LANES(32, 3), LAPACK(expm, lapack_fit)),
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
