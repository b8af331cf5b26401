#include "cuda/runtime/streams.h"

static stream_set bit_of(const gpu *g, const stream_slot *slot) { return (stream_set)1 << (slot - g->slots); }

bool stream_is_capturing(CUstream stream) {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    if (!is_legacy(stream)) cu.cuStreamIsCapturing(stream, &capture);
    return capture != CU_STREAM_CAPTURE_STATUS_NONE;
}

static reams_status find_slot_locked(gpu *g, CUstream stream, stream_slot **out) {
    stream_slot *slot = &g->slots[LEGACY_SLOT];
    if (!is_legacy(stream) && !stream_is_capturing(stream)) {
        unsigned long long id = 0;
        TRY(cu_check(cu.cuStreamGetId(stream, &id), "identify the stream"));
        for (slot++; slot < g->slots + STREAM_SLOTS && slot->filled && slot->id != id;) slot++;
        if (slot == g->slots + STREAM_SLOTS) {
            slot = &g->slots[1 + g->next_victim];
            g->next_victim = (g->next_victim + 1) % (STREAM_SLOTS - 1);
            TRY(cu_check(cu.cuStreamWaitEvent(stream, slot->filled, 0), "order two streams"));
        }
        slot->id = id;
    }
    if (!slot->filled) {
        CUevent event = NULL;
        TRY(cu_check(cu.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "create an event"));
        slot->filled = event;
    }
    *out = slot;
    return REAMS_OK;
}

reams_status find_slot(gpu *g, CUstream stream, stream_slot **out) {
    pthread_mutex_lock(&g->lock);
    reams_status status = find_slot_locked(g, stream, out);
    pthread_mutex_unlock(&g->lock);
    return status;
}

reams_status make_wait(gpu *g, CUstream stream, stream_set others) {
    for (; others; others &= others - 1)
        TRY(cu_check(cu.cuStreamWaitEvent(stream, g->slots[__builtin_ctzll(others)].filled, 0),
                     "order two streams"));
    return REAMS_OK;
}

static bool streams_are_idle(gpu *g, stream_set streams) {
    for (; streams; streams &= streams - 1)
        if (cu.cuEventQuery(g->slots[__builtin_ctzll(streams)].filled) == CUDA_ERROR_NOT_READY) return false;
    return true;
}

/* A capturing stream has no bit: nothing runs on it yet, and the graph's memory is the caller's to keep. */
stream_set gpu_own_stream(const reams_context *ctx) {
    gpu *g = gpu_of(ctx);
    visit v;
    stream_slot *slot = NULL;
    if (is_legacy(ctx->stream)) return (stream_set)1 << LEGACY_SLOT;
    if (gpu_enter(g, &v) != REAMS_OK) return 0;
    if (!stream_is_capturing(ctx->stream)) find_slot(g, ctx->stream, &slot);
    gpu_leave(&v);
    return slot ? bit_of(g, slot) : 0;
}

static reams_status mark_legacy_now(gpu *g) {
    stream_slot *slot = NULL;
    pthread_mutex_lock(&g->lock);
    reams_status status = find_slot_locked(g, NULL, &slot);
    if (status == REAMS_OK && atomic_exchange(&g->legacy_is_unmarked, false)) {
        status = cu_check(cu.cuEventRecord(slot->filled, NULL), "order two streams");
        if (status != REAMS_OK) g->legacy_is_unmarked = true;
    }
    pthread_mutex_unlock(&g->lock);
    return status;
}

static reams_status follow(gpu *g, CUstream stream, stream_set others) {
    if (others >> LEGACY_SLOT & 1) TRY(mark_legacy_now(g));
    return make_wait(g, stream, others);
}

reams_status gpu_wait_for(const reams_context *ctx, stream_set others) {
    gpu *g = gpu_of(ctx);
    visit v;
    TRY(gpu_enter(g, &v));
    reams_status status = stream_is_capturing(ctx->stream) ? REAMS_OK : follow(g, ctx->stream, others);
    gpu_leave(&v);
    return status;
}

/* Recording an event is a tenth of a small call. The legacy stream is never destroyed, so there it can be put
 * off. */
stream_set gpu_mark(const reams_context *ctx, bool guards_memory) {
    gpu *g = gpu_of(ctx);
    visit v;
    stream_slot *slot = NULL;
    if (!guards_memory && is_legacy(ctx->stream) && g->started && !g->oldest_retired) {
        g->legacy_is_unmarked = true;
        return (stream_set)1 << LEGACY_SLOT;
    }
    if (!g->started || gpu_enter(g, &v) != REAMS_OK) return 0;
    if (!stream_is_capturing(ctx->stream)) {
        pthread_mutex_lock(&g->lock);
        bool marked = find_slot_locked(g, ctx->stream, &slot) == REAMS_OK &&
                      cu.cuEventRecord(slot->filled, ctx->stream) == CUDA_SUCCESS;
        pthread_mutex_unlock(&g->lock);
        if (!marked) cu.cuStreamSynchronize(ctx->stream); /* then there is nothing left to wait for */
        collect_retired(g);
    }
    gpu_leave(&v);
    return slot ? bit_of(g, slot) : 0;
}

bool gpu_is_capturing(const reams_context *ctx) {
    visit v;
    if (is_legacy(ctx->stream) || gpu_enter(gpu_of(ctx), &v) != REAMS_OK) return false;
    bool capturing = stream_is_capturing(ctx->stream);
    gpu_leave(&v);
    return capturing;
}

reams_status gpu_synchronize(const reams_context *ctx) {
    gpu *g = gpu_of(ctx);
    visit v;
    TRY(gpu_enter(g, &v));
    reams_status status = stream_is_capturing(ctx->stream)
                              ? refuse("cannot wait for a stream that is being captured")
                              : cu_check(cu.cuStreamSynchronize(ctx->stream), "finish the GPU's work");
    collect_retired(g);
    gpu_leave(&v);
    return status;
}

void drain_streams(gpu *g) {
    if (g->legacy_is_unmarked) cu.cuStreamSynchronize(NULL);
    for (stream_slot *slot = g->slots; slot < g->slots + STREAM_SLOTS; slot++)
        if (slot->filled) cu.cuEventSynchronize(slot->filled);
    cu.cuStreamSynchronize(g->service);
}

void close_streams(gpu *g) {
    for (stream_slot *slot = g->slots; slot < g->slots + STREAM_SLOTS; slot++)
        if (slot->filled) cu.cuEventDestroy(slot->filled);
}

/* ---- Foreign memory that waits for its streams ---- */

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

bool defer_retirement(gpu *g, storage *s) { return !owner_may_have_it(g, s) && defer(g, s); }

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
