/* Which CPU code runs a record. */
#include "cpu/providers.h"

#include "core/form.h"
#include "core/product.h"
#include "cpu/job.h"
#include "cpu/sparse.h"

#include <string.h>

/* One translation unit each, in the order of reams_dtype. */
job_planner elements_0, elements_1, elements_2, elements_3, elements_4, elements_5;
job_planner lapack_0, lapack_1, lapack_2, lapack_3;
job_planner baseline_0, baseline_1, baseline_2, baseline_3;
#ifdef __x86_64__
job_planner avx2_0, avx2_1, avx2_2, avx2_3;
job_planner avx512_0, avx512_1, avx512_2, avx512_3;
#endif

typedef struct instruction_set {
    const char *name;
    int lane_bytes;
    job_planner *plan[4];
} instruction_set;

static const instruction_set baseline = {"baseline", 16, {baseline_0, baseline_1, baseline_2, baseline_3}};
#ifdef __x86_64__
static const instruction_set avx2 = {"avx2", 32, {avx2_0, avx2_1, avx2_2, avx2_3}};
static const instruction_set avx512 = {"avx512", 64, {avx512_0, avx512_1, avx512_2, avx512_3}};
#endif

static const instruction_set *const instruction_sets[] = {
#ifdef __x86_64__
    &avx512, &avx2,
#endif
    &baseline};

static bool is_supported(const instruction_set *set) {
#ifdef __x86_64__
    if (set == &avx512)
        return __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512bw");
    if (set == &avx2) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
    return set == &baseline;
}

const char *best_lanes(void) {
    for (int i = 0; i < COUNT_OF(instruction_sets); i++)
        if (is_supported(instruction_sets[i])) return instruction_sets[i]->name;
    return baseline.name;
}

reams_status check_cpu_provider(const reams_context *ctx, const char *name) {
    (void)ctx;
    for (int i = 0; i < COUNT_OF(instruction_sets); i++)
        if (!strcmp(name, instruction_sets[i]->name) && !is_supported(instruction_sets[i]))
            return fail(REAMS_ERROR_UNAVAILABLE, "provider %s needs instructions that this CPU lacks", name);
    return REAMS_OK;
}

/* ---- Lanes ---- */

enum { LANES_LARGEST = 128 };

/* The order up to which lanes beat LAPACK, with 16 lanes filled and with only one. In between, it grows as
 * the square root of the lanes added. */
static const struct {
    int full, alone;
} lanes_win[OP_COUNT] = {
    [OP_MATMUL] = {8, 0}, [OP_EIGH] = {96, 24},    [OP_SVD] = {128, 16},       [OP_POLAR] = {4, 4},
    [OP_LU] = {64, 6},    [OP_CHOLESKY] = {64, 6}, [OP_QR] = {64, 12},         [OP_SUBSTITUTE] = {64, 6},
    [OP_SOLVE] = {64, 8}, [OP_INVERSE] = {64, 12}, [OP_DETERMINANT] = {64, 8},
};

static int64_t lane_count(const instruction_set *set, const record *r) {
    return set->lane_bytes / (r->dtype % 2 ? 8 : 4);
}

static fitness lanes_fit(const instruction_set *set, const record *r) {
    int64_t side = larger(larger(r->operand[0].rows, r->operand[0].cols), r->operand[1].cols);
    if (!lanes_win[r->op].full || side > LANES_LARGEST || is_integer(r->dtype) || !is_supported(set))
        return UNFIT;
    int64_t filled = smaller(r->count, lane_count(set, r)), alone = lanes_win[r->op].alone;
    int64_t past = larger(side - alone, 0), reach = lanes_win[r->op].full - alone;
    if (15 * past * past > (filled - 1) * reach * reach) return ABLE;
    /* These have too little work to repay the transposing. */
    return r->op == OP_MATMUL && (is_dot_product(r) || is_tiny_product(r)) ? ABLE : BEST;
}

static reams_status run_lanes(const instruction_set *set, const reams_context *ctx, const record *r) {
    job j = set->plan[r->dtype](r);
    return run_job(ctx, r, &j, threads_for(ctx, &j));
}

static fitness baseline_fit(const reams_context *ctx, const record *r) {
    return (void)ctx, lanes_fit(&baseline, r);
}
static reams_status run_baseline(const reams_context *ctx, const record *r) {
    return run_lanes(&baseline, ctx, r);
}

#ifdef __x86_64__
static fitness avx2_fit(const reams_context *ctx, const record *r) { return (void)ctx, lanes_fit(&avx2, r); }
static reams_status run_avx2(const reams_context *ctx, const record *r) { return run_lanes(&avx2, ctx, r); }

/* A few matrices go to AVX2, whose roots and divisions are quicker, and whose workspace is half the size. */
static fitness avx512_fit(const reams_context *ctx, const record *r) {
    fitness fit = lanes_fit(&avx512, r);
    return (void)ctx, fit == BEST && r->count <= lane_count(&avx2, r) ? ABLE : fit;
}
static reams_status run_avx512(const reams_context *ctx, const record *r) {
    return run_lanes(&avx512, ctx, r);
}
#endif

/* ---- LAPACK and BLAS ---- */

static job_planner *const plan_lapack[] = {lapack_0, lapack_1, lapack_2, lapack_3};

/* A call of BLAS for each would cost more than the product. */
static bool is_short_matrix_vector(const record *r) {
    const stack *a = &r->operand[0], *b = &r->operand[1];
    return (a->rows == 1 || b->cols == 1) && a->rows * a->cols * b->cols <= 1024;
}

/* So would claiming the BLAS, for so little work in all. */
static bool is_slight(const record *r) {
    const stack *a = &r->operand[0], *b = &r->operand[1];
    return r->count <= 4 && larger(larger(a->rows, a->cols), b->cols) <= 4;
}

static fitness lapack_fit(const reams_context *ctx, const record *r) {
    bool is_passed_over =
        r->op == OP_MATMUL && (is_slight(r) || is_short_matrix_vector(r) || is_tiny_product(r));
    if (is_integer(r->dtype) || (is_passed_over && !ctx->provider) || !plan_lapack[r->dtype](r).run)
        return UNFIT;
    return is_passed_over ? ABLE : BEST;
}

static reams_status run_lapack(const reams_context *ctx, const record *r) {
    job j = plan_lapack[r->dtype](r);
    return run_library_job(ctx, r, &j);
}

/* ---- Plain loops, for any type and strides ---- */

static job_planner *const plan_elements[] = {elements_0, elements_1, elements_2,
                                             elements_3, elements_4, elements_5};

static fitness elements_fit(const reams_context *ctx, const record *r) {
    return (void)ctx, r->op == OP_MAP || r->op == OP_SUM || r->op == OP_MATMUL ? BEST : UNFIT;
}

static reams_status run_elements(const reams_context *ctx, const record *r) {
    job j = plan_elements[r->dtype](r);
    return run_job(ctx, r, &j, threads_for(ctx, &j));
}

const provider *const cpu_providers[] = {
#ifdef __x86_64__
    &(const provider){"avx512", avx512_fit, run_avx512},
    &(const provider){"avx2", avx2_fit, run_avx2},
#endif
    &(const provider){"baseline", baseline_fit, run_baseline},
    &(const provider){"lapack", lapack_fit, run_lapack},
    &(const provider){"baseline", elements_fit, run_elements},
    &sparse_provider,
    NULL};
