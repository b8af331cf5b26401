#include "cuda/runtime/memory.h"

#include "cuda/runtime/streams.h"

#include <inttypes.h>

static CUresult allocate_on(gpu *g, CUstream stream, int64_t bytes, lifetime life, CUdeviceptr *data) {
    if (!g->has_pools) return cu.cuMemAlloc(data, (size_t)bytes);
    /* An allocation on a capturing stream would belong to the graph, and a result must outlive its replays.
     */
    if (life == SCRATCH || !stream_is_capturing(stream))
        return cu.cuMemAllocFromPoolAsync(data, (size_t)bytes, g->pool, stream);
    CUresult result = cu.cuMemAllocFromPoolAsync(data, (size_t)bytes, g->pool, g->service);
    return result == CUDA_SUCCESS ? cu.cuStreamSynchronize(g->service) : result;
}

static void free_on(const gpu *g, CUstream stream, void *data) {
    if (g->has_pools)
        cu.cuMemFreeAsync((CUdeviceptr)data, stream);
    else
        cu.cuStreamSynchronize(stream), cu.cuMemFree((CUdeviceptr)data);
}

reams_status gpu_allocate(const reams_context *ctx, int64_t bytes, lifetime life, void **data) {
    gpu *g = gpu_of(ctx);
    if (!g->has_pools && life == SCRATCH && gpu_is_capturing(ctx))
        return refuse(
            "%s has no memory pools, so a call that needs scratch memory cannot be captured in a CUDA "
            "graph, unless the context has an allocator",
            g->base.name);
    visit v;
    TRY(gpu_enter(g, &v));
    CUdeviceptr address = 0;
    CUresult result = allocate_on(g, ctx->stream, bytes, life, &address);
    gpu_leave(&v);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return fail(REAMS_ERROR_MEMORY, "out of memory on %s, asking for %" PRId64 " bytes", g->base.name,
                    bytes);
    *data = (void *)address;
    return cu_check(result, "allocate GPU memory");
}

void gpu_free_scratch(const reams_context *ctx, void *data, int64_t bytes) {
    (void)bytes;
    visit v;
    if (gpu_enter(gpu_of(ctx), &v) != REAMS_OK) return;
    free_on(gpu_of(ctx), ctx->stream, data);
    gpu_leave(&v);
}

/* Freeing on the stream that will allocate next lets the pool reuse the memory at once. Only the legacy
 * stream is sure to exist still; for the others our own stands in. */
static void free_after_users(gpu *g, const storage *s) {
    const stream_set legacy = (stream_set)1 << LEGACY_SLOT;
    CUstream stream = s->users & legacy ? NULL : g->service;
    if (make_wait(g, stream, s->users & ~legacy) == REAMS_OK) free_on(g, stream, s->data);
}

void gpu_retire(storage *s) {
    gpu *g = (gpu *)s->device;
    visit v;
    bool deferred = false;
    /* At exit the driver may be gone, and the memory with it. */
    if (g->started && !gpu_is_lost() && gpu_enter(g, &v) == REAMS_OK) {
        if (!storage_is_foreign(s))
            free_after_users(g, s);
        else
            deferred = defer_retirement(g, s);
        gpu_leave(&v);
    }
    if (!deferred) storage_finish(s);
}

static reams_status transfer(const reams_context *ctx, void *to, const void *from, int64_t bytes, bool up) {
    if (gpu_is_capturing(ctx))
        return refuse("a copy between devices waits, and cannot be captured in a CUDA graph");
    visit v;
    TRY(gpu_enter(gpu_of(ctx), &v));
    CUresult result = up ? cu.cuMemcpyHtoDAsync((CUdeviceptr)to, from, (size_t)bytes, ctx->stream)
                         : cu.cuMemcpyDtoHAsync(to, (CUdeviceptr)from, (size_t)bytes, ctx->stream);
    gpu_leave(&v);
    TRY(cu_check(result, up ? "copy to the GPU" : "copy from the GPU"));
    return gpu_synchronize(ctx);
}

reams_status gpu_upload(const reams_context *ctx, void *to, const void *from, int64_t bytes) {
    return transfer(ctx, to, from, bytes, true);
}

reams_status gpu_download(const reams_context *ctx, void *to, const void *from, int64_t bytes) {
    return transfer(ctx, to, from, bytes, false);
}
