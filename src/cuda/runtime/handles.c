#include "cuda/runtime/handles.h"

#include "cuda/runtime/streams.h"

static reams_status make_handle_ready(const reams_context *ctx, vendor which, stream_slot *slot) {
    if (!slot->handle[which]) {
        double began = seconds_now();
        void *handle = NULL;
        TRY(create_handle(which, &handle));
        slot->handle[which] = handle;
        log_event(&ctx->device->log, began, "start", vendor_title(which));
    }
    /* Each choice makes cuBLAS drop its workspace, but only the legacy stream is sure to be the same as
     * before. */
    if (ctx->stream || slot->aimed_at[which]) TRY(aim_handle(which, slot->handle[which], ctx->stream));
    slot->aimed_at[which] = ctx->stream;
    return REAMS_OK;
}

reams_status lease_handles(const reams_context *ctx, unsigned vendors, stream_slot **slot) {
    for (vendor which = 0; which < VENDOR_COUNT; which++)
        if (vendors >> which & 1) TRY(require_vendor(gpu_of(ctx), which));
    TRY(find_slot(gpu_of(ctx), ctx->stream, slot));
    pthread_mutex_lock(&(*slot)->lease);
    reams_status status = REAMS_OK;
    for (vendor which = 0; which < VENDOR_COUNT && status == REAMS_OK; which++)
        if (vendors >> which & 1) status = make_handle_ready(ctx, which, *slot);
    if (status != REAMS_OK) end_lease(*slot);
    return status;
}

void end_lease(stream_slot *slot) { pthread_mutex_unlock(&slot->lease); }

void destroy_vendor_handles(gpu *g) {
    for (const stream_slot *slot = g->slots; slot < g->slots + STREAM_SLOTS; slot++)
        for (vendor which = 0; which < VENDOR_COUNT; which++)
            if (slot->handle[which]) destroy_handle(which, slot->handle[which]);
}
