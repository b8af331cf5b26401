#include "cuda/runtime/device.h"

static bool lost;

static void after_fork(void) { lost = true; }
static void register_after_fork(void) { pthread_atfork(NULL, NULL, after_fork); }
bool gpu_is_lost(void) { return lost; }

void watch_for_fork(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_after_fork);
}

reams_status check_not_forked(void) {
    if (!lost) return REAMS_OK;
    return fail(REAMS_ERROR_UNAVAILABLE, "CUDA cannot be used in a child that was forked after it started; "
                                         "spawn the process instead, or use the CPU");
}

/* ---- Starting and stopping ---- */

static reams_status create_pool(gpu *g) {
    CUmemPoolProps properties = {.allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
                                 .location = {CU_MEM_LOCATION_TYPE_DEVICE, g->base.ordinal}};
    CUmemoryPool pool = NULL;
    TRY(cu_check(cu.cuMemPoolCreate(&pool, &properties), "create a memory pool"));
    g->pool = pool;
    uint64_t kept = g->memory / 16; /* by default a pool gives all back at each synchronisation */
    return cu_check(cu.cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept),
                    "configure the memory pool");
}

static reams_status create_resources(gpu *g) {
    double began = seconds_now();
    if (g->has_pools) TRY(create_pool(g));
    CUstream service = NULL;
    TRY(cu_check(cu.cuStreamCreate(&service, CU_STREAM_NON_BLOCKING), "create a stream"));
    g->service = service;
    log_event(&g->base.log, began, "create", g->has_pools ? "memory pool and stream" : "stream");
    return REAMS_OK;
}

static void destroy_resources(gpu *g) {
    if (g->service) cu.cuStreamDestroy(g->service);
    if (g->pool) cu.cuMemPoolDestroy(g->pool);
    g->service = NULL, g->pool = NULL;
}

static reams_status make_current(gpu *g, visit *v) {
    TRY(cu_check(cu.cuCtxPushCurrent(g->context), "make the GPU's context current"));
    v->mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cu.cuThreadExchangeStreamCaptureMode(&v->mode);
    return REAMS_OK;
}

void gpu_leave(visit *v) {
    cu.cuThreadExchangeStreamCaptureMode(&v->mode);
    cu.cuCtxPopCurrent(&(CUcontext){NULL});
}

static reams_status start(gpu *g) {
    double began = seconds_now();
    TRY(cu_check(cu.cuDevicePrimaryCtxRetain(&g->context, g->handle), "start the GPU's primary context"));
    log_event(&g->base.log, began, "start", "primary context");
    visit v;
    reams_status status = make_current(g, &v);
    if (status == REAMS_OK) {
        status = create_resources(g);
        if (status != REAMS_OK) destroy_resources(g);
        gpu_leave(&v);
    }
    if (status != REAMS_OK) cu.cuDevicePrimaryCtxRelease(g->handle);
    g->started = status == REAMS_OK;
    return status;
}

reams_status gpu_enter(gpu *g, visit *v) {
    TRY(check_not_forked());
    if (!g->started) {
        pthread_mutex_lock(&g->lock);
        reams_status status = g->started ? REAMS_OK : start(g);
        pthread_mutex_unlock(&g->lock);
        TRY(status);
    }
    return make_current(g, v);
}

void gpu_stop(gpu *g, void (*empty)(gpu *g)) {
    visit v;
    if (!g->started || make_current(g, &v) != REAMS_OK) return;
    empty(g);
    destroy_resources(g);
    gpu_leave(&v);
    cu.cuDevicePrimaryCtxRelease(g->handle);
}
