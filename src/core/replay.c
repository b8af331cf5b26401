#include "core/replay.h"

#include "core/cancel.h"

reams_status replay(const reams_context *ctx, replayable *work) {
    const backend *b = backend_of(ctx);
    if (!b->capture || ctx->compile_only || is_capturing(ctx)) return work->issue(ctx, work->argument);
    TRY(check_cancelled(ctx));
    if (work->provider != ctx->provider) forget_recording(ctx->device, work);
    if (!work->recorded) TRY(b->capture(ctx, work->issue, work->argument, &work->recorded));
    work->provider = ctx->provider;
    return b->replay(ctx, work->recorded);
}

void forget_recording(device *d, replayable *work) {
    if (work->recorded) d->backend->forget(d, work->recorded);
    work->recorded = NULL;
}
