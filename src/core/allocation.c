#include "core/allocation.h"

#include "core/scratch_keeper.h"

reams_status memory_allocate(const reams_context *ctx, int64_t bytes, lifetime life, void **data) {
    if (bytes > 0 && ctx->keeper) return lend_scratch(ctx->keeper, bytes, data);
    return fresh_memory(ctx, ctx->tape ? 0 : bytes, life, data);
}

void scratch_free(const reams_context *ctx, void *data, int64_t bytes) {
    if (!data || data == nowhere) return;
    if (ctx->keeper)
        take_scratch_back(ctx->keeper, data);
    else if (ctx->allocator.allocate)
        ctx->allocator.release(ctx->allocator.user, data, bytes, ctx->stream);
    else
        backend_of(ctx)->free_scratch(ctx, data, bytes);
}
