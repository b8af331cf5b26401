#include "cuda/memory.h"

#include "cuda/streams.h"

#include <inttypes.h>

static CUresult allocate_on(gpu *g, CUstream stream, int64_t bytes, lifetime life, CUdeviceptr *data) {
    /* An allocation on a capturing stream would belong to the graph, and a result must outlive its replays.
     */
    if (life == SCRATCH || !stream_is_capturing(stream))
        return cu.cuMemAllocFromPoolAsync(data, (size_t)bytes, g->pool, stream);
    CUresult result = cu.cuMemAllocFromPoolAsync(data, (size_t)bytes, g->pool, g->service);
    return result == CUDA_SUCCESS ? cu.cuStreamSynchronize(g->service) : result;
}

reams_status gpu_allocate(const reams_context *ctx, int64_t bytes, lifetime life, void **data) {
    gpu *g = gpu_of(ctx);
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
    cu.cuMemFreeAsync((CUdeviceptr)data, ctx->stream);
    gpu_leave(&v);
}

/* Freeing on the stream that will allocate next lets the pool reuse the memory at once. Only the legacy
 * stream is sure to exist still; for the others our own stands in. */
static void free_after_users(gpu *g, const storage *s) {
    const stream_set legacy = (stream_set)1 << LEGACY_SLOT;
    CUstream stream = s->users & legacy ? NULL : g->service;
    if (make_wait(g, stream, s->users & ~legacy) == REAMS_OK) cu.cuMemFreeAsync((CUdeviceptr)s->data, stream);
}

static bool owner_may_have_it(gpu *g, const storage *s) {
    stream_slot *home = NULL;
    stream_set users = s->users;
    /* An allocator is ordered on its own stream, and need not wait for that one. */
    if (s->allocator.allocate && !stream_is_capturing(s->home_stream) &&
        find_slot(g, s->home_stream, &home) == REAMS_OK)
        users &= ~((stream_set)1 << (home - g->slots));
    return streams_are_idle(g, users);
}

/* Queues the storage behind an event that follows its users, or failing that waits for them. */
static bool defer(gpu *g, storage *s) {
    CUevent event = NULL;
    if (cu.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) event = NULL;
    pthread_mutex_lock(&g->lock);
    bool queued = event && make_wait(g, g->service, s->users) == REAMS_OK &&
                  cu.cuEventRecord(event, g->service) == CUDA_SUCCESS;
    if (queued) {
        s->retired_at = event;
        if (g->oldest_retired)
            g->newest_retired->next_retired = s;
        else
            g->oldest_retired = s;
        g->newest_retired = s;
    }
    pthread_mutex_unlock(&g->lock);
    if (!queued) drain_streams(g);
    if (!queued && event) cu.cuEventDestroy(event);
    return queued;
}

void gpu_retire(storage *s) {
    gpu *g = (gpu *)s->device;
    visit v;
    bool deferred = false;
    /* At exit the driver may be gone, and the memory with it. */
    if (g->started && !gpu_is_lost() && gpu_enter(g, &v) == REAMS_OK) {
        if (!storage_is_foreign(s))
            free_after_users(g, s);
        else if (!owner_may_have_it(g, s))
            deferred = defer(g, s);
        gpu_leave(&v);
    }
    if (!deferred) storage_finish(s);
}

void collect_retired(gpu *g) {
    while (g->oldest_retired) {
        pthread_mutex_lock(&g->lock);
        storage *s = g->oldest_retired;
        /* Our own stream hears of the end a moment later than the caller, who may have just waited for it. */
        if (s && cu.cuEventQuery(s->retired_at) == CUDA_ERROR_NOT_READY && !streams_are_idle(g, s->users))
            s = NULL;
        if (s) g->oldest_retired = s->next_retired;
        pthread_mutex_unlock(&g->lock);
        if (!s) return;
        cu.cuEventDestroy(s->retired_at);
        storage_finish(s);
    }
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
