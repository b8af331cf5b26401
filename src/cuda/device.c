/* Finding a GPU, starting it and shutting it down. */
#include "cuda/device.h"

#include "cuda/compiler.h"
#include "cuda/gpu.h"
#include "cuda/graphs.h"
#include "cuda/kernels.h"
#include "cuda/memory.h"
#include "cuda/providers.h"
#include "cuda/streams.h"

#include <stdio.h>
#include <stdlib.h>

enum { MOST_GPUS = 64 };

static pthread_mutex_t registry_lock = PTHREAD_MUTEX_INITIALIZER;
static gpu *registry[MOST_GPUS];
static bool lost;

static void after_fork(void) { lost = true; }
static void watch_for_fork(void) { pthread_atfork(NULL, NULL, after_fork); }
bool gpu_is_lost(void) { return lost; }

static reams_status check_not_forked(void) {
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
    cuuint64_t kept = g->memory / 16; /* by default a pool gives all back at each synchronisation */
    return cu_check(cu.cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept),
                    "configure the memory pool");
}

static reams_status create_resources(gpu *g) {
    double began = seconds_now();
    TRY(create_pool(g));
    CUstream service = NULL;
    TRY(cu_check(cu.cuStreamCreate(&service, CU_STREAM_NON_BLOCKING), "create a stream"));
    g->service = service;
    log_event(&g->base.log, began, "create", "memory pool and stream");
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

static void shut_down(gpu *g) {
    visit v;
    if (g->started && make_current(g, &v) == REAMS_OK) {
        drain_streams(g);
        collect_retired(g);
        close_streams(g);
        unload_kernels(g);
        destroy_resources(g);
        gpu_leave(&v);
        cu.cuDevicePrimaryCtxRelease(g->handle);
    }
    free(g);
}

static void release(device *d) {
    for (long long count = d->references; count > 1;)
        if (atomic_compare_exchange_weak(&d->references, &count, count - 1)) return;
    if (lost) return;
    pthread_mutex_lock(&registry_lock); /* the last reference races with a new reams_open */
    bool is_last = atomic_fetch_sub(&d->references, 1) == 1;
    if (is_last) registry[d->ordinal] = NULL;
    pthread_mutex_unlock(&registry_lock);
    if (is_last) shut_down((gpu *)d);
}

/* ---- Opening ---- */

static const backend gpu_backend = {.allocate = gpu_allocate,
                                    .free_scratch = gpu_free_scratch,
                                    .retire = gpu_retire,
                                    .upload = gpu_upload,
                                    .download = gpu_download,
                                    .own_stream = gpu_own_stream,
                                    .wait_for = gpu_wait_for,
                                    .mark = gpu_mark,
                                    .is_capturing = gpu_is_capturing,
                                    .synchronize = gpu_synchronize,
                                    .capture = gpu_capture,
                                    .replay = gpu_replay,
                                    .forget = gpu_forget,
                                    .providers = gpu_providers,
                                    .check_provider = check_gpu_provider,
                                    .library_count = GPU_LIBRARIES,
                                    .describe_library = describe_gpu_library,
                                    .release = release};

static reams_status read_attribute(const gpu *g, CUdevice_attribute attribute, int *value) {
    return cu_check(cu.cuDeviceGetAttribute(value, attribute, g->handle), "query the GPU");
}

static reams_status find(gpu *g) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    TRY(load_library(&driver_library, &g->base.log));
    pthread_once(&once, watch_for_fork);
    double began = seconds_now();
    int count = 0, major = 0, minor = 0;
    if (cu_check(cu.cuInit(0), "start the NVIDIA driver") ||
        cu_check(cu.cuDeviceGetCount(&count), "count the GPUs"))
        return REAMS_ERROR_UNAVAILABLE;
    if (g->base.ordinal >= count)
        return fail(REAMS_ERROR_UNAVAILABLE, "there is no GPU %d: the driver lists %d", g->base.ordinal,
                    count);
    TRY(cu_check(cu.cuDeviceGet(&g->handle, g->base.ordinal), "find the GPU"));
    TRY(cu_check(cu.cuDeviceTotalMem(&g->memory, g->handle), "query the GPU's memory"));
    TRY(read_attribute(g, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major));
    TRY(read_attribute(g, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor));
    TRY(read_attribute(g, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &g->multiprocessors));
    TRY(read_attribute(g, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &g->shared_limit));
    g->architecture = 10 * major + minor;
    log_event(&g->base.log, began, "start", "the NVIDIA driver");
    return REAMS_OK;
}

static reams_status create(int32_t ordinal, gpu **out) {
    gpu *g = host_zeros(sizeof *g);
    if (!g) return REAMS_ERROR_MEMORY;
    g->base.backend = &gpu_backend, g->base.ordinal = ordinal;
    snprintf(g->base.name, sizeof g->base.name, "cuda:%d", ordinal);
    event_log_open(&g->base.log);
    pthread_mutex_init(&g->lock, NULL);
    for (int i = 0; i < STREAM_SLOTS; i++) pthread_mutex_init(&g->slots[i].lease, NULL);
    reams_status status = find(g);
    if (status == REAMS_OK)
        *out = g;
    else
        free(g);
    return status;
}

reams_status gpu_open(int32_t ordinal, device **out) {
    TRY(check_not_forked());
    if (ordinal >= MOST_GPUS) return fail(REAMS_ERROR_UNAVAILABLE, "there is no GPU %d", ordinal);
    pthread_mutex_lock(&registry_lock);
    reams_status status = registry[ordinal] ? REAMS_OK : create(ordinal, &registry[ordinal]);
    if (status == REAMS_OK) *out = device_retain(&registry[ordinal]->base);
    pthread_mutex_unlock(&registry_lock);
    return status;
}

bool gpu_has_compiler(device *d) { return load_library(&nvrtc_library, &d->log) == REAMS_OK; }
