/* libcuda. Work runs at once, but an event reports it done only after some synchronisation, as if the GPU
 * were far behind. Fresh memory is full of 0xFF, which reads as NaN. */
#include "emulator.h"
#include "fibers.h"
#include "graphs.h"
#include "image.h"
#include "kernels/fused/words.h"

#include "core/record.h"

#pragma GCC visibility push(default)
#include "cuda/nvidia/driver.h"
#pragma GCC visibility pop

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const size_t MEMORY_BYTES = (size_t)8 << 30;

struct CUevent_st {
    atomic_llong done_after; /* this many synchronisations */
    atomic_llong follows;    /* this many launches */
};

static atomic_int live_objects, calls_to_failure, launches_off_chip;
static atomic_llong synchronisations, launches, awaited, finished;
static _Thread_local int context_depth;

int emulator_fail_call(int count) { return atomic_exchange(&calls_to_failure, count); }
int emulator_launches_not_awaited(void) { return (int)(launches - awaited); }
int emulator_launches_off_chip(void) { return launches_off_chip; }
int emulator_live_objects(void) { return live_objects; }
bool emulator_call_fails(void) { return calls_to_failure > 0 && --calls_to_failure == 0; }
void emulator_count_objects(int change) { live_objects += change; }

static int setting(const char *name, int otherwise) {
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

bool emulator_forces_tf32(void) { return setting("NVIDIA_TF32_OVERRIDE", 0); }
static int architecture(void) { return setting("EMULATOR_ARCHITECTURE", 90); }
static int shared_limit(void) { return setting("EMULATOR_SHARED_LIMIT", 227 << 10); }
static bool cooperates(void) { return setting("EMULATOR_COOPERATES", 1); }
static bool has_pools(void) { return setting("EMULATOR_POOLS", 1); }

static CUresult attempt(void) { return emulator_call_fails() ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS; }
static CUresult attempt_in_context(void) { return context_depth ? attempt() : CUDA_ERROR_INVALID_CONTEXT; }

static CUresult create(void *handle, size_t bytes) {
    CUresult result = attempt_in_context();
    if (result == CUDA_SUCCESS) *(void **)handle = calloc(1, bytes), emulator_count_objects(1);
    return result;
}

static CUresult destroy(void *handle) {
    if (!context_depth) return CUDA_ERROR_INVALID_CONTEXT;
    free(handle), emulator_count_objects(-1);
    return CUDA_SUCCESS;
}

/* ---- Devices and contexts ---- */

CUresult cuInit(unsigned flags) {
    return flags || setting("EMULATOR_GPUS", 2) == 0 ? CUDA_ERROR_NO_DEVICE : attempt();
}
CUresult cuDriverGetVersion(int *version) {
    return *version = setting("EMULATOR_DRIVER", 13000), CUDA_SUCCESS;
}
CUresult cuDeviceGetCount(int *count) { return *count = setting("EMULATOR_GPUS", 2), attempt(); }
CUresult cuDeviceGet(CUdevice *device, int ordinal) { return *device = ordinal, attempt(); }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) { return *bytes = MEMORY_BYTES, attempt(); }
CUresult cuDeviceGetName(char *name, int room, CUdevice device) {
    return snprintf(name, (size_t)room, "emulator"), CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **words) {
    *words = error == CUDA_ERROR_NO_DEVICE       ? "no CUDA-capable device is detected"
             : error == CUDA_ERROR_LAUNCH_FAILED ? "a warp parted at a barrier, or blocks hang"
                                                 : "emulated failure";
    return CUDA_SUCCESS;
}

/* The real NVRTC calls this in whichever driver is loaded, and tests/install runs it with ours. */
__attribute__((visibility("default"))) CUresult cuGetExportTable(const void **table, const void *id) {
    return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = architecture() / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = architecture() % 10; break;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = setting("EMULATOR_MULTIPROCESSORS", 1); break;
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH: *value = cooperates(); break;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = shared_limit(); break;
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: *value = has_pools(); break;
    }
    return attempt();
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    CUresult result = attempt();
    if (result == CUDA_SUCCESS) *context = (CUcontext)&live_objects, emulator_count_objects(1);
    return result;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) { return emulator_count_objects(-1), CUDA_SUCCESS; }
CUresult cuCtxPushCurrent(CUcontext context) { return context_depth++, CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext *context) { return context_depth--, CUDA_SUCCESS; }

/* ---- Streams and events ---- */

static CUresult synchronise(void) {
    synchronisations++;
    finished = launches;
    return CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
    static atomic_ullong made;
    CUresult result = create(stream, sizeof **stream);
    if (result == CUDA_SUCCESS) (*stream)->id = ++made;
    return result;
}

CUresult cuStreamDestroy(CUstream stream) { return destroy(stream); }
CUresult cuStreamGetId(CUstream stream, unsigned long long *id) {
    return *id = stream->id, check_not_capturing(stream);
}
CUresult cuStreamSynchronize(CUstream stream) { return synchronise(), check_not_capturing(stream); }
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
    if (event) awaited = event->follows;
    return event ? check_not_capturing(stream) : CUDA_ERROR_INVALID_HANDLE;
}
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) { return CUDA_SUCCESS; }

CUresult cuEventCreate(CUevent *event, unsigned flags) { return create(event, sizeof **event); }
CUresult cuEventDestroy(CUevent event) { return destroy(event); }
CUresult cuEventRecord(CUevent event, CUstream stream) {
    event->done_after = synchronisations + 1;
    event->follows = launches;
    return check_not_capturing(stream);
}
CUresult cuEventQuery(CUevent event) {
    return synchronisations >= event->done_after ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}
CUresult cuEventSynchronize(CUevent event) { return synchronise(); }

/* ---- Memory ---- */

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
    return has_pools() ? create(pool, 1) : CUDA_ERROR_NOT_SUPPORTED;
}
CUresult cuMemPoolDestroy(CUmemoryPool pool) { return destroy(pool); }
CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
    return attempt();
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    void *data = NULL;
    if (!context_depth) return CUDA_ERROR_INVALID_CONTEXT;
    if (emulator_call_fails() || bytes > MEMORY_BYTES || posix_memalign(&data, 256, bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;
    *address = (CUdeviceptr)memset(data, 0xFF, bytes);
    emulator_count_objects(1);
    return CUDA_SUCCESS;
}

/* A kernel that nobody has waited for may still use the memory, which then counts as not released. */
CUresult cuMemFree(CUdeviceptr address) {
    return finished == launches ? destroy((void *)address) : CUDA_ERROR_ILLEGAL_STATE;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool pool, CUstream stream) {
    CUresult result = pool ? cuMemAlloc(address, bytes) : CUDA_ERROR_INVALID_VALUE;
    if (result == CUDA_SUCCESS && capture_of(stream)) give_to_graph(stream, (void *)*address, bytes);
    return result;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
    if (!has_pools()) return CUDA_ERROR_NOT_SUPPORTED;
    return capture_of(stream) ? free_in_graph(stream, (void *)address) : destroy((void *)address);
}

/* A real graph would keep the host's address, which the library never wants. */
static CUresult copy(void *to, const void *from, size_t bytes, CUstream stream) {
    if (capture_of(stream)) return check_not_capturing(stream);
    return memcpy(to, from, bytes), attempt_in_context();
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    return copy((void *)to, from, bytes, stream);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return copy(to, (const void *)from, bytes, stream);
}

typedef struct filling {
    unsigned *words, value;
    size_t count;
} filling;

static bool fill(const void *argument) {
    const filling *f = argument;
    for (size_t i = 0; i < f->count; i++) f->words[i] = f->value;
    return true;
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
    CUresult result = attempt_in_context();
    if (result == CUDA_SUCCESS)
        emulator_enqueue(stream, fill, &(filling){(unsigned *)to, value, count}, sizeof(filling));
    return result;
}

/* ---- Kernels ---- */

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
    CUresult result = attempt_in_context();
    if (result != CUDA_SUCCESS) return result;
    const image_header *header = image;
    if (header->is_ptx ? header->architecture > architecture() : header->architecture != architecture())
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    char path[] = "/tmp/reams-module-XXXXXX";
    int file = mkstemp(path);
    bool written = write(file, header + 1, header->bytes) == (ssize_t)header->bytes;
    close(file);
    *module = written ? dlopen(path, RTLD_NOW) : NULL;
    unlink(path);
    emulator_count_objects(*module != NULL);
    return *module ? CUDA_SUCCESS : CUDA_ERROR_INVALID_IMAGE;
}

CUresult cuModuleUnload(CUmodule module) { return dlclose(module), emulator_count_objects(-1), CUDA_SUCCESS; }
CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    *function = dlsym(module, name);
    return *function ? attempt() : CUDA_ERROR_NOT_FOUND;
}
CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    return value <= shared_limit() ? attempt() : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name) {
    return *address = (CUdeviceptr)dlsym(module, name), attempt();
}

typedef struct launch {
    void (*kernel)(const void *argument, unsigned block, void *on_chip);
    unsigned blocks, at_once, threads, shared_bytes;
    union {
        record record;
        index64 words[MOST_WORDS];
    } argument;
} launch;

/* The blocks that run at once. */
typedef struct wave {
    const launch *launch;
    unsigned first;
    char *on_chip;
} wave;

static size_t room_of_block(const launch *l) {
    return l->at_once > 1 ? (l->shared_bytes + 15) / 16 * 16 : l->shared_bytes;
}

static void run_thread(void *argument, int block) {
    const wave *w = argument;
    w->launch->kernel(&w->launch->argument, w->first + (unsigned)block,
                      w->on_chip + block * room_of_block(w->launch));
}

static bool run_launch(const void *argument) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static unsigned launches;
    const launch *l = argument;
    const size_t bytes = l->at_once * room_of_block(l);
    wave w = {l, 0, malloc(bytes + !bytes)};
    bool ran = true;
    pthread_mutex_lock(&lock);
    for (launches++; ran && w.first < l->blocks; w.first += l->at_once) {
        memset(w.on_chip, 0xFF, bytes);
        ran = run_fibers((int)l->at_once, (int)l->threads, (launches + w.first) % 2, run_thread, &w);
    }
    pthread_mutex_unlock(&lock);
    free(w.on_chip);
    return ran;
}

static CUresult enqueue_launch(CUfunction function, unsigned blocks, unsigned at_once, unsigned threads,
                               unsigned shared_bytes, CUstream stream, void **parameters) {
    CUresult result = blocks ? attempt_in_context() : CUDA_ERROR_INVALID_VALUE;
    if (result != CUDA_SUCCESS) return result;
    launch l = {(void (*)(const void *, unsigned, void *))function, blocks, at_once, threads, shared_bytes};
    Dl_info symbol;
    const bool is_fused = dladdr(function, &symbol) && strstr(symbol.dli_sname, "_fused_");
    memcpy(&l.argument, parameters[0], is_fused ? sizeof l.argument.words : sizeof l.argument.record);
    launches++;
    launches_off_chip += !shared_bytes;
    return emulator_enqueue(stream, run_launch, &l, sizeof l) ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED;
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                        unsigned threads, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra) {
    return enqueue_launch(function, blocks, 1, threads, shared_bytes, stream, parameters);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned blocks, unsigned grid_y, unsigned grid_z,
                                   unsigned threads, unsigned block_y, unsigned block_z,
                                   unsigned shared_bytes, CUstream stream, void **parameters) {
    if (!cooperates()) return CUDA_ERROR_NOT_SUPPORTED;
    return enqueue_launch(function, blocks, blocks, threads, shared_bytes, stream, parameters);
}
