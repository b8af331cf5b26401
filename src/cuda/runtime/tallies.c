#include "cuda/runtime/tallies.h"

#include "cuda/runtime/streams.h"

#include <limits.h>

reams_status clear_tally(const reams_context *ctx, tally *t) {
    return cu_check(cu.cuMemsetD32Async((CUdeviceptr)t, 0, TALLY_COUNTERS, ctx->stream), "clear counters");
}

static tally *search(const gpu *g, unsigned long long id) {
    for (int i = 0, count = g->tally_count; i < count; i++)
        if (g->tallies[i].stream_id == id) return g->tallies[i].memory;
    return NULL;
}

static tally *add_tally(const reams_context *ctx, unsigned long long id) {
    gpu *g = gpu_of(ctx);
    CUdeviceptr memory = 0;
    if (g->tally_count == COUNT_OF(g->tallies) || cu.cuMemAlloc(&memory, sizeof(tally)) != CUDA_SUCCESS)
        return NULL;
    if (clear_tally(ctx, (tally *)memory) != REAMS_OK) return cu.cuMemFree(memory), NULL;
    g->tallies[g->tally_count] = (stream_tally){id, (tally *)memory};
    return g->tallies[g->tally_count++].memory;
}

/* Entries are only ever added, so that looking one up takes no lock. */
tally *tally_of_stream(const reams_context *ctx) {
    gpu *g = gpu_of(ctx);
    unsigned long long id = ULLONG_MAX;
    if (!is_legacy(ctx->stream) &&
        (stream_is_capturing(ctx->stream) || cu.cuStreamGetId(ctx->stream, &id) != CUDA_SUCCESS))
        return NULL;
    tally *t = search(g, id);
    if (t) return t;
    pthread_mutex_lock(&g->lock);
    t = search(g, id);
    if (!t) t = add_tally(ctx, id);
    pthread_mutex_unlock(&g->lock);
    return t;
}

void free_tallies(gpu *g) {
    for (int i = 0; i < g->tally_count; i++) cu.cuMemFree((CUdeviceptr)g->tallies[i].memory);
}
