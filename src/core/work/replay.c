#include "core/work/replay.h"

#include "core/cancel.h"

static bool can_record(const reams_context *ctx) {
    return backend_of(ctx)->capture && !ctx->tape && !is_capturing(ctx);
}

static reams_status ensure_recording(const reams_context *ctx, replayable *work) {
    if (work->provider != ctx->provider) forget_recording(ctx->device, work);
    work->provider = ctx->provider;
    return work->recorded ? REAMS_OK
                          : backend_of(ctx)->capture(ctx, work->issue, work->argument, &work->recorded);
}

reams_status record_ahead(const reams_context *ctx, replayable *work) {
    return can_record(ctx) ? ensure_recording(ctx, work) : REAMS_OK;
}

reams_status replay(const reams_context *ctx, replayable *work) {
    if (!can_record(ctx)) return work->issue(ctx, work->argument);
    TRY(check_cancelled(ctx));
    TRY(ensure_recording(ctx, work));
    return backend_of(ctx)->replay(ctx, work->recorded);
}

void forget_recording(device *d, replayable *work) {
    if (work->recorded) d->backend->forget(d, work->recorded);
    work->recorded = NULL;
}
