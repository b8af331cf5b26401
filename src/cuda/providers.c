/* Which GPU code runs a record. */
#include "cuda/providers.h"

#include "core/form.h"
#include "cuda/compiler.h"
#include "cuda/kernels.h"
#include "cuda/magma.h"
#include "cuda/sparse.h"
#include "cuda/spectral_kernels.h"
#include "cuda/streams.h"
#include "cuda/vendor_factors.h"

#include <stdio.h>
#include <string.h>

/* The columns of the second operand, where those of the first do not settle them. */
static int sides_of(const record *r) {
    bool has_sides = r->op == OP_SVD || r->op == OP_MATMUL || r->op == OP_SOLVE || r->op == OP_SUBSTITUTE ||
                     r->op == OP_QR;
    return has_sides ? (int)smaller(r->operand[1].cols, INT32_MAX) : 0;
}

static int64_t side_of(const record *r) {
    return larger(larger(r->operand[0].rows, r->operand[0].cols), sides_of(r));
}

/* ---- A matrix or an element a thread ---- */

enum { LANE_LARGEST = 8, LANE_MATRIX_BYTES = 576 }; /* more than that does not stay in registers */

static fitness lane_fit(const reams_context *ctx, const record *r) {
    (void)ctx;
    int64_t side = side_of(r);
    if (r->op == OP_MAP || r->op == OP_SUM || r->op == OP_FIRST_FAILURE || r->op == OP_PIVOT_PRODUCT)
        return BEST;
    if (r->op == OP_MATMUL) return side <= 4 && !is_integer(r->dtype) ? BEST : UNFIT;
    if (r->op == OP_SPECTRAL) return BEST;
    if (r->op == OP_EIG || r->op == OP_TALL_SVD || r->op == OP_TALL_LSTSQ) return UNFIT;
    if (side > LANE_LARGEST || is_sparse(r->op)) return UNFIT;
    if (r->op == OP_SVD) return side * side * reams_dtype_size(r->dtype) <= SVD_LANE_BYTES ? BEST : ABLE;
    int64_t width = side + (r->op == OP_INVERSE ? side : sides_of(r));
    return side * width * reams_dtype_size(r->dtype) <= LANE_MATRIX_BYTES ? BEST : ABLE;
}

static reams_status run_lane(const reams_context *ctx, const record *r) {
    const stack *first = &r->operand[0];
    kernel_choice choice = {.dtype = r->dtype, .wanted = wanted_operands(r)};
    switch (r->op) {
    case OP_MAP:
        choice.file = "map", choice.variant = (int)r->parameter[0], choice.sides = r->operand[1].dtype;
        return launch_kernel(ctx, &choice, r, r->count * first->rows * first->cols);
    case OP_SUM:
        choice.file = "sum", choice.rows = (int)r->whole, choice.cols = 1, choice.sides = first->dtype;
        return launch_kernel(ctx, &choice, r, r->count * r->operand[1].rows * first->cols);
    case OP_PIVOT_PRODUCT:
        choice.file = "staging", choice.variant = STAGE_DETERMINANT, choice.wanted = 0;
        return launch_kernel(ctx, &choice, r, r->count);
    case OP_FIRST_FAILURE:
        choice.file = "first_failure";
        return launch_kernel(ctx, &choice, r, r->operand[1].rows);
    case OP_SPECTRAL: return launch_spectral_step(ctx, r);
    default:
        choice.file = "lanes", choice.variant = (int)r->op, choice.rows = (int)first->rows,
        choice.cols = (int)first->cols, choice.sides = sides_of(r);
        return launch_kernel(ctx, &choice, r, r->count);
    }
}

/* ---- A line a thread ---- */

enum { TEAM_LEAST = 8, TEAM_LARGEST = 128 };

static const char *const team_files[OP_COUNT] = {
    [OP_EIGH] = "eigh_team",         [OP_SVD] = "svd_team",        [OP_LU] = "lu_team",
    [OP_SOLVE] = "lu_team",          [OP_DETERMINANT] = "lu_team", [OP_INVERSE] = "inverse_team",
    [OP_CHOLESKY] = "cholesky_team", [OP_QR] = "qr_team",          [OP_SUBSTITUTE] = "substitute_team",
};

/* cuBLAS's LU pivots complex columns on their modulus, not as LAPACK does, and leaves wrong factors after a
 * zero pivot. That does no harm to a solve, but such factors must not be shown. */
static bool suits_cublas_lu(const record *r) {
    return r->parameter[0] != 0 && r->operand[0].rows == r->operand[0].cols;
}

static bool needs_a_block(const record *r) {
    return (r->op == OP_QR || r->op == OP_LU) && side_of(r) > TEAM_LARGEST;
}

/* A block for each matrix beats a call of cuSOLVER for each when they are many for their width. */
static fitness block_fit(const record *r) {
    const stack *a = &r->operand[0];
    if (r->op == OP_LU && suits_cublas_lu(r)) return ABLE;
    double work = (double)a->rows * (double)larger(a->cols, r->operand[1].cols);
    return work <= 32768 * (double)smaller(r->count, 32) ? BEST : ABLE;
}

static fitness team_fit(const reams_context *ctx, const record *r) {
    (void)ctx;
    if (r->op == OP_TALL_SVD || r->op == OP_TALL_LSTSQ) return tall_fit(r);
    if (r->op == OP_EIG) return side_of(r) <= EIG_LARGEST ? BEST : UNFIT;
    if (r->op == OP_MATMUL) return own_product_fit(r);
    if (needs_a_block(r)) return block_fit(r);
    return team_files[r->op] && side_of(r) <= TEAM_LARGEST ? BEST : UNFIT;
}

static reams_status run_team(const reams_context *ctx, const record *r) {
    if (r->op == OP_TALL_SVD || r->op == OP_TALL_LSTSQ) return launch_tall(ctx, r);
    if (r->op == OP_EIG) return launch_eig(ctx, r);
    if (r->op == OP_MATMUL) return run_own_product(ctx, r);
    if (needs_a_block(r)) return r->op == OP_QR ? block_qr(ctx, r) : block_lu(ctx, r);
    int order = TEAM_LEAST;
    while (order < larger(r->operand[0].rows, r->operand[0].cols)) order *= 2;
    int sides_at_once = (r->op == OP_SOLVE || r->op == OP_SUBSTITUTE) && sides_of(r) > 1 ? 8 : 1;
    kernel_choice choice = {team_files[r->op], r->dtype,           order,     order,
                            sides_at_once,     wanted_operands(r), (int)r->op};
    return launch_kernel(ctx, &choice, r, r->count);
}

/* ---- cuBLAS ---- */

static bool fits_32_bits(const stack *s) { return (double)s->rows * (double)s->cols <= INT32_MAX; }

static vendor_work *const cublas_routines[OP_COUNT] = {
    [OP_MATMUL] = cublas_matmul, [OP_LU] = cublas_lu, [OP_SUBSTITUTE] = cublas_substitute};

static fitness cublas_fit(const reams_context *ctx, const record *r) {
    (void)ctx;
    const stack *a = &r->operand[0];
    if (r->op == OP_MATMUL) return cublas_product_fit(r);
    /* Its batched LU gives a matrix little more than one block, so a few large ones go to cuSOLVER. */
    if (r->op == OP_LU)
        return !suits_cublas_lu(r) || !fits_32_bits(a) ? UNFIT : a->rows <= 16 * r->count ? BEST : ABLE;
    return r->op == OP_SUBSTITUTE && fits_32_bits(a) ? BEST : UNFIT;
}

static reams_status run_cublas(const reams_context *ctx, const record *r) {
    return with_vendor(ctx, CUBLAS, cublas_routines[r->op], r);
}

/* ---- cuSOLVER ---- */

static vendor_work *const cusolver_routines[OP_COUNT] = {
    [OP_EIGH] = cusolver_eigh, [OP_SVD] = cusolver_svd,           [OP_EIG] = cusolver_eig,
    [OP_LU] = cusolver_lu,     [OP_CHOLESKY] = cusolver_cholesky, [OP_QR] = cusolver_qr,
};

static fitness cusolver_fit(const reams_context *ctx, const record *r) {
    (void)ctx;
    bool counts_in_32_bits = r->op == OP_LU || r->op == OP_CHOLESKY || r->op == OP_QR;
    if (counts_in_32_bits && !(fits_32_bits(&r->operand[0]) && fits_32_bits(&r->operand[1]))) return UNFIT;
    return cusolver_routines[r->op] ? BEST : UNFIT;
}

static reams_status run_cusolver(const reams_context *ctx, const record *r) {
    if (gpu_is_capturing(ctx))
        return refuse("%lld x %lld matrices go to cuSOLVER, which cannot be captured in a CUDA graph",
                      r->operand[0].rows, r->operand[0].cols);
    return with_vendor(ctx, CUSOLVER, cusolver_routines[r->op], r);
}

const provider *const gpu_providers[] = {&(const provider){"lane", lane_fit, run_lane},
                                         &(const provider){"team", team_fit, run_team},
                                         &(const provider){"cublas", cublas_fit, run_cublas},
                                         &(const provider){"cusolver", cusolver_fit, run_cusolver},
                                         &magma_provider,
                                         &tile_provider,
                                         &cusparse_provider,
                                         NULL};

reams_status check_gpu_provider(const reams_context *ctx, const char *name) {
    for (vendor which = 0; which < VENDOR_COUNT; which++)
        if (!strcmp(name, vendor_name(which))) return load_library(vendor_library(which), &ctx->device->log);
    return REAMS_OK;
}

void describe_gpu_library(const reams_context *ctx, int32_t index, reams_library *out) {
    enum { CARD, DRIVER, NVRTC, FIRST_VENDOR };
    static const char *const names[FIRST_VENDOR] = {"card", "driver", "nvrtc"};
    gpu *g = gpu_of(ctx);
    *out = (reams_library){.name = index < FIRST_VENDOR ? names[index] : vendor_name(index - FIRST_VENDOR),
                           .available = true};
    if (index == CARD) {
        char model[128] = "";
        cu.cuDeviceGetName(model, sizeof model, g->handle);
        snprintf(out->detail, sizeof out->detail, "%s, sm_%d, %.1f GiB", model, g->architecture,
                 (double)g->memory / (1 << 30));
        return;
    }
    library *l = index == DRIVER  ? &driver_library
                 : index == NVRTC ? &nvrtc_library
                                  : vendor_library(index - FIRST_VENDOR);
    if (load_library(l, &g->base.log) != REAMS_OK) {
        out->available = false;
        snprintf(out->detail, sizeof out->detail, "%s", reams_last_error());
        return;
    }
    int version = index == NVRTC          ? nvrtc_version()
                  : index >= FIRST_VENDOR ? vendor_version(index - FIRST_VENDOR)
                                          : 0;
    if (index == DRIVER) cu.cuDriverGetVersion(&version);
    snprintf(out->detail, sizeof out->detail, "%d.%d", version / 1000, version % 1000 / 10);
}
