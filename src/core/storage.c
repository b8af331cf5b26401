#include "core/storage.h"

#include <inttypes.h>
#include <stdlib.h>

_Alignas(256) char nowhere[1];

reams_status fresh_memory(const reams_context *ctx, int64_t bytes, lifetime life, void **data) {
    if (bytes == 0) return *data = nowhere, REAMS_OK;
    if (!ctx->allocator.allocate) return backend_of(ctx)->allocate(ctx, bytes, life, data);
    *data = ctx->allocator.allocate(ctx->allocator.user, bytes, ctx->stream);
    if (!*data)
        return fail(REAMS_ERROR_MEMORY, "out of memory on %s: the allocator refused %" PRId64 " bytes",
                    ctx->device->name, bytes);
    return REAMS_OK;
}

static storage *storage_on(device *d, int64_t bytes) {
    storage *s = host_bytes(sizeof *s);
    if (s) *s = (storage){.references = 1, .device = d, .bytes = bytes};
    return s;
}

reams_status storage_new(const reams_context *ctx, memory_source *source, int64_t bytes, lifetime life,
                         storage **out) {
    storage *s = storage_on(ctx->device, bytes);
    if (!s) return REAMS_ERROR_MEMORY;
    void *data = NULL;
    reams_status status = source(ctx, bytes, life, &data);
    if (status != REAMS_OK) {
        free(s);
        return status;
    }
    s->data = data;
    if (data == nowhere)
        s->bytes = 0;
    else
        s->allocator = ctx->allocator, s->home_stream = ctx->stream;
    device_retain(s->device);
    *out = s;
    return REAMS_OK;
}

reams_status storage_wrap(device *d, void *data, int64_t bytes, const reams_wrap_options *options,
                          storage **out) {
    storage *s = storage_on(d, bytes);
    if (!s) return REAMS_ERROR_MEMORY;
    s->data = data ? data : nowhere;
    s->wrapped = true, s->read_only = options->read_only;
    s->deleter = options->deleter, s->user = options->user;
    device_retain(d);
    *out = s;
    return REAMS_OK;
}

storage *storage_retain(storage *s) {
    atomic_fetch_add(&s->references, 1);
    return s;
}

static bool needs_retiring(const storage *s) { return s->bytes != 0 && (!s->wrapped || s->deleter); }

void storage_release(storage *s) {
    if (!s || !is_last_reference(&s->references)) return;
    device *d = s->device;
    if (needs_retiring(s))
        d->backend->retire(s);
    else
        storage_finish(s);
    device_release(d);
}

static void take_memory(storage *to, const storage *from) {
    to->data = from->data, to->bytes = from->bytes;
    to->allocator = from->allocator, to->home_stream = from->home_stream;
    to->users = from->users;
    to->writers = from->writers;
    to->current = from->current;
}

void storage_swap_memory(storage *a, storage *b) {
    storage kept = {0};
    take_memory(&kept, a), take_memory(a, b), take_memory(b, &kept);
}

void storage_finish(storage *s) {
    if (s->deleter) s->deleter(s->user);
    if (s->allocator.allocate && s->bytes)
        s->allocator.release(s->allocator.user, s->data, s->bytes, s->home_stream);
    free(s);
}

reams_status begin_use(const reams_context *ctx, const storage_use *uses, int count) {
    const backend *b = backend_of(ctx);
    if (!b->own_stream || ctx->tape) return REAMS_OK;
    stream_set own = b->own_stream(ctx), others = 0;
    for (int i = 0; i < count; i++) {
        const storage *s = uses[i].storage;
        if (!s) continue;
        if (uses[i].writes) others |= s->users;
        if (!(s->current & own)) others |= s->writers;
    }
    return others & ~own ? b->wait_for(ctx, others & ~own) : REAMS_OK;
}

void end_use(const reams_context *ctx, const storage_use *uses, int count) {
    if (!backend_of(ctx)->mark || ctx->tape) return;
    bool guards_memory = count == 0;
    for (int i = 0; i < count; i++) guards_memory |= uses[i].storage && needs_retiring(uses[i].storage);
    stream_set own = backend_of(ctx)->mark(ctx, guards_memory);
    for (int i = 0; own && i < count; i++) {
        storage *s = uses[i].storage;
        if (!s) continue;
        s->users |= own;
        s->writers |= uses[i].writes ? own : 0;
        s->current = uses[i].writes ? own : s->current | own;
    }
}
