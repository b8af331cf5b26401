#include "cuda/runtime/card.h"

#include "cuda/libraries/cache.h"
#include "cuda/runtime/handles.h"

#include <stdio.h>

#define DRIVER_REMEDY "a GPU needs NVIDIA's driver 525 or later"

/* Our kernels take their record as a __grid_constant__, which came with the V100. */
enum { OLDEST_CARD = 70, OLDEST_CARD_OF_CUDA13 = 75 };

reams_status load_driver(event_log *log) {
    if (load_library(&driver_library, NULL, log) == REAMS_OK) return REAMS_OK;
    return fail(REAMS_ERROR_UNAVAILABLE, "%s; " DRIVER_REMEDY, reams_last_error());
}

static reams_status start_driver(gpu *g) {
    int count = 0;
    cu.cuDriverGetVersion(&g->driver_version);
    if (g->driver_version < 12000)
        return fail(REAMS_ERROR_UNAVAILABLE, "the NVIDIA driver is for CUDA %d.%d; " DRIVER_REMEDY,
                    g->driver_version / 1000, g->driver_version % 1000 / 10);
    if (cu_check(cu.cuInit(0), "start the NVIDIA driver") ||
        cu_check(cu.cuDeviceGetCount(&count), "count the GPUs"))
        return REAMS_ERROR_UNAVAILABLE;
    if (g->base.ordinal < count) return REAMS_OK;
    return fail(REAMS_ERROR_UNAVAILABLE, "there is no GPU %d: the driver lists %d", g->base.ordinal, count);
}

static reams_status read_attribute(const gpu *g, CUdevice_attribute attribute, int *value) {
    return cu_check(cu.cuDeviceGetAttribute(value, attribute, g->handle), "query the GPU");
}

static reams_status read_card(gpu *g) {
    int major = 0, minor = 0, pools = 0, cooperates = 0;
    TRY(cu_check(cu.cuDeviceGet(&g->handle, g->base.ordinal), "find the GPU"));
    TRY(cu_check(cu.cuDeviceGetName(g->model, sizeof g->model, g->handle), "query the GPU"));
    TRY(cu_check(cu.cuDeviceTotalMem(&g->memory, g->handle), "query the GPU's memory"));
    TRY(read_attribute(g, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major));
    TRY(read_attribute(g, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor));
    TRY(read_attribute(g, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &g->multiprocessors));
    TRY(read_attribute(g, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &g->shared_limit));
    TRY(read_attribute(g, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, &pools));
    TRY(read_attribute(g, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, &cooperates));
    g->architecture = 10 * major + minor, g->has_pools = pools, g->runs_blocks_together = cooperates;
    return REAMS_OK;
}

static reams_status match_libraries(gpu *g) {
    if (g->architecture < OLDEST_CARD)
        return fail(REAMS_ERROR_UNAVAILABLE,
                    "%s (sm_%d) is too old: Reams needs a V100 (sm_%d) or a later card", g->model,
                    g->architecture, OLDEST_CARD);
    g->against_cuda13 = g->architecture < OLDEST_CARD_OF_CUDA13 ? "CUDA 13 does not serve cards before sm_75"
                        : g->driver_version < 13000             ? "CUDA 13 needs NVIDIA's driver 580 or later"
                                                                : NULL;
    double began = seconds_now();
    TRY(find_compiler(g->architecture, g->driver_version, g->against_cuda13, &g->compiler));
    log_event(&g->base.log, began, "load", "NVRTC");
    return REAMS_OK;
}

reams_status examine_card(gpu *g) {
    double began = seconds_now();
    TRY(start_driver(g));
    TRY(read_card(g));
    log_event(&g->base.log, began, "start", "the NVIDIA driver");
    return blame(g->base.name, match_libraries(g));
}

/* ---- For `reams info` ---- */

static int describe_version(int version, reams_library *out) {
    return snprintf(out->detail, sizeof out->detail, "%d.%d", version / 1000, version % 1000 / 10);
}

static void describe_compiler(const compiler *c, reams_library *out) {
    int used = describe_version(c->version, out);
    if (c->makes_ptx)
        snprintf(out->detail + used, sizeof out->detail - (size_t)used, ", by way of PTX for compute_%d",
                 c->architecture);
}

static void describe_vendor(gpu *g, vendor which, reams_library *out) {
    out->available = require_vendor(g, which) == REAMS_OK;
    if (out->available)
        describe_version(vendor_version(which), out);
    else
        snprintf(out->detail, sizeof out->detail, "%s", reams_last_error());
}

void describe_gpu_library(const reams_context *ctx, int32_t index, reams_library *out) {
    enum { CARD, DRIVER, NVRTC, CACHE, FIRST_VENDOR };
    static const char *const names[FIRST_VENDOR] = {"card", "driver", "nvrtc", "cache"};
    gpu *g = gpu_of(ctx);
    *out = (reams_library){.name = index < FIRST_VENDOR ? names[index] : vendor_name(index - FIRST_VENDOR),
                           .available = true};
    switch (index) {
    case CARD:
        snprintf(out->detail, sizeof out->detail, "%s, sm_%d, %.1f GiB%s", g->model, g->architecture,
                 (double)g->memory / (1 << 30), g->has_pools ? "" : ", no memory pools");
        break;
    case DRIVER: describe_version(g->driver_version, out); break;
    case NVRTC: describe_compiler(&g->compiler, out); break;
    case CACHE: describe_cache(out); break;
    default: describe_vendor(g, index - FIRST_VENDOR, out);
    }
}
