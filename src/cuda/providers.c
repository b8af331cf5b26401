/* Which GPU code runs a record. */
#include "cuda/providers.h"

#include "core/form.h"
#include "cuda/blocked_factors.h"
#include "cuda/cache.h"
#include "cuda/factor_kernels.h"
#include "cuda/kernels.h"
#include "cuda/magma.h"
#include "cuda/sparse.h"
#include "cuda/spectral_divide.h"
#include "cuda/spectral_kernels.h"
#include "cuda/streams.h"
#include "cuda/vendor_factors.h"

#include <stdio.h>
#include <string.h>

static fitness route_fit(const route *way, const record *r) {
    return !way ? UNFIT : way->fit ? way->fit(r) : BEST;
}

/* ---- A matrix or an element a thread ---- */

static reams_status launch_map(const reams_context *ctx, const record *r) {
    kernel_choice choice = {"map", r->dtype, .sides = r->operand[1].dtype, .wanted = wanted_operands(r),
                            .variant = (int)r->parameter[0]};
    return launch_kernel(ctx, &choice, r, r->count * r->operand[0].rows * r->operand[0].cols);
}

static reams_status launch_sum(const reams_context *ctx, const record *r) {
    kernel_choice choice = {
        "sum", r->dtype, (int)r->whole, 1, r->operand[0].dtype, wanted_operands(r), (int)r->parameter[0]};
    return launch_kernel(ctx, &choice, r, r->count * r->operand[1].rows * r->operand[0].cols);
}

static reams_status launch_pivot_product(const reams_context *ctx, const record *r) {
    record step = *r;
    return launch_small_step(ctx, STAGE_DETERMINANT, &step);
}

static reams_status launch_first_failure(const reams_context *ctx, const record *r) {
    return launch_kernel(ctx, &(kernel_choice){"first_failure", r->dtype, .wanted = wanted_operands(r)}, r,
                         r->operand[1].rows);
}

static fitness lane_product_fit(const record *r) {
    return side_of(r) <= 4 && !is_integer(r->dtype) ? BEST : UNFIT;
}

static const route lanes = {lane_fit, launch_lanes};

static const route *const lane_routes[OP_COUNT] = {
    [OP_MAP] = &(const route){NULL, launch_map},
    [OP_FIRST_FAILURE] = &(const route){NULL, launch_first_failure},
    [OP_SUM] = &(const route){NULL, launch_sum},
    [OP_MATMUL] = &(const route){lane_product_fit, launch_lanes},
    [OP_EIGH] = &eigh_lanes,
    [OP_LU] = &lanes,
    [OP_CHOLESKY] = &lanes,
    [OP_QR] = &lanes,
    [OP_SUBSTITUTE] = &lanes,
    [OP_PIVOT_PRODUCT] = &(const route){NULL, launch_pivot_product},
    [OP_SOLVE] = &lanes,
    [OP_INVERSE] = &lanes,
    [OP_DETERMINANT] = &lanes,
    [OP_SVD] = &svd_lanes,
    [OP_POLAR] = &lanes,
    [OP_SPECTRAL] = &spectral_tasks,
};

static fitness any_lane_fit(const reams_context *ctx, const record *r) {
    return (void)ctx, route_fit(lane_routes[r->op], r);
}
static reams_status run_lane(const reams_context *ctx, const record *r) {
    return lane_routes[r->op]->launch(ctx, r);
}

/* ---- A line a thread ---- */

static const route *const team_routes[OP_COUNT] = {
    [OP_MATMUL] = &(const route){own_product_fit, run_own_product},
    [OP_EIGH] = &eigh_team,
    [OP_LU] = &solve_team,
    [OP_CHOLESKY] = &cholesky_team,
    [OP_QR] = &qr_team,
    [OP_SUBSTITUTE] = &substitute_team,
    [OP_SOLVE] = &solve_team,
    [OP_INVERSE] = &inverse_team,
    [OP_DETERMINANT] = &solve_team,
    [OP_SVD] = &svd_team,
    [OP_TALL_SVD] = &tall_team,
    [OP_TALL_LSTSQ] = &tall_team,
    [OP_EIG] = &eig_team,
};

static const route *team_route(const reams_context *ctx, const record *r) {
    return suits_paged_team(ctx, r) ? &paged_team : team_routes[r->op];
}

static fitness any_team_fit(const reams_context *ctx, const record *r) {
    return route_fit(team_route(ctx, r), r);
}
static reams_status run_team(const reams_context *ctx, const record *r) {
    return team_route(ctx, r)->launch(ctx, r);
}

/* ---- Panels and products ---- */

static const route *const blocked_routes[OP_COUNT] = {
    [OP_LU] = &blocked_lu,         [OP_CHOLESKY] = &blocked_cholesky, [OP_QR] = &blocked_qr,
    [OP_EIGH] = &blocked_spectrum, [OP_SVD] = &blocked_spectrum,      [OP_SUBSTITUTE] = &blocked_substitute,
};

static fitness blocked_fit(const reams_context *ctx, const record *r) {
    fitness fit = route_fit(blocked_routes[r->op], r);
    return fit == ABLE && gpu_is_capturing(ctx) ? BEST : fit; /* cuSOLVER cannot be captured */
}
/* Each has several kernels, which would take too long to compile in turn. */
static reams_status run_blocked(const reams_context *ctx, const record *r) {
    unsigned type = 1U << r->dtype;
    if (!(atomic_fetch_or(&gpu_of(ctx)->blocked_types[r->op], type) & type))
        TRY(load_kernels_together(ctx, blocked_routes[r->op], r));
    return blocked_routes[r->op]->launch(ctx, r);
}

/* ---- cuBLAS ---- */

static bool fits_32_bits(const stack *s) { return (double)s->rows * (double)s->cols <= INT32_MAX; }

/* cuBLAS's LU pivots complex columns on their modulus, not as LAPACK does, and leaves wrong factors after a
 * zero pivot. That does no harm to a solve, but such factors must not be shown. */
static bool suits_cublas_lu(const record *r) {
    return r->parameter[0] != 0 && r->operand[0].rows == r->operand[0].cols;
}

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

const provider *const gpu_providers[] = {&(const provider){"lane", any_lane_fit, run_lane},
                                         &(const provider){"team", any_team_fit, run_team},
                                         &(const provider){"blocked", blocked_fit, run_blocked},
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
    enum { CARD, DRIVER, NVRTC, CACHE, FIRST_VENDOR };
    static const char *const names[FIRST_VENDOR] = {"card", "driver", "nvrtc", "cache"};
    gpu *g = gpu_of(ctx);
    *out = (reams_library){.name = index < FIRST_VENDOR ? names[index] : vendor_name(index - FIRST_VENDOR),
                           .available = true};
    if (index == CACHE) {
        describe_cache(out);
        return;
    }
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
