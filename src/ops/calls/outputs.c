#include "ops/calls/outputs.h"

#include "core/overlap.h"
#include "core/work/submit.h"
#include "graph/elements.h"

reams_status check_destination(destination *d) {
    if (!d->handle || !*d->handle) {
        d->route = d->handle ? FRESH : UNWANTED;
        return REAMS_OK;
    }
    const view *given = &(*d->handle)->view;
    if (given->storage->read_only) return refuse("the output %s is read-only", d->name);
    if (given->form.dtype != d->form->dtype)
        return refuse("the output %s must be %s, got %s", d->name, reams_dtype_name(d->form->dtype),
                      reams_dtype_name(given->form.dtype));
    if (!same_shape(&given->form, d->form)) {
        d->route = RESIZED;
        if (form_size(&given->form) == 0 && !given->storage->wrapped && !given->storage->exports)
            return REAMS_OK;
        return refuse("the output %s must have shape %s, got %s", d->name, shape_text(d->form).text,
                      shape_text(&given->form).text);
    }
    bool overlaps = false;
    TRY(find_overlap(given, NULL, &overlaps));
    if (overlaps)
        return refuse("the output %s overlaps itself: shape %s with strides %s", d->name,
                      shape_text(&given->form).text, tuple_text(given->form.ndim, given->strides).text);
    d->route = DIRECT;
    return REAMS_OK;
}

reams_status check_distinct(const destination *a, const destination *b) {
    if (!a->handle || !b->handle) return REAMS_OK;
    bool overlaps = a->handle == b->handle || (*a->handle && *a->handle == *b->handle);
    if (!overlaps && *a->handle && *b->handle)
        TRY(find_overlap(&(*a->handle)->view, &(*b->handle)->view, &overlaps));
    return overlaps ? refuse("the outputs %s and %s overlap", a->name, b->name) : REAMS_OK;
}

static reams_status open_scratch(const reams_context *ctx, const destination *d) {
    const int64_t bytes = form_size(d->form) * reams_dtype_size(d->form->dtype);
    if (!d->room || !ctx->device->is_host || ctx->tape || bytes > (int64_t)sizeof d->room->bytes)
        return view_new(ctx, d->form, SCRATCH, d->target);
    d->room->storage =
        (storage){.device = ctx->device, .data = d->room->bytes, .bytes = bytes, .wrapped = true};
    d->target->storage = &d->room->storage, d->target->offset = 0;
    copy_form(&d->target->form, d->form), row_major_strides(d->form, d->target->strides);
    return REAMS_OK;
}

reams_status open_destination(const reams_context *ctx, destination *d) {
    switch (d->route) {
    case UNWANTED: return REAMS_OK;
    case DIRECT: copy_layout(d->target, &(*d->handle)->view); return REAMS_OK;
    case INTERNAL:
    case DETOUR: return open_scratch(ctx, d);
    case RESIZED: return view_new(ctx, d->form, LASTING, d->target);
    case FRESH: TRY(view_new(ctx, d->form, LASTING, d->target));
    }
    return tensor_taking_view(d->target, &d->made);
}

reams_status deliver(const reams_context *ctx, const destination *d) {
    if (d->route != DETOUR) return REAMS_OK;
    const char *provider_of_call = reams_last_provider();
    reams_status status = copy_view(ctx, d->target, &(*d->handle)->view);
    swap_last_provider(provider_of_call);
    return status;
}

void close_destination(const reams_context *ctx, destination *d, reams_status status) {
    storage *own = d->target->storage;
    if (d->room && own == &d->room->storage) return;
    if (d->route == INTERNAL || d->route == DETOUR) view_free_scratch(ctx, d->target);
    if (!own || (d->route != FRESH && d->route != RESIZED)) return;
    if (!own->users)
        end_use(ctx, &(storage_use){own, true}, 1); /* even unused, it was allocated on the stream */

    if (d->route == RESIZED && (status == REAMS_OK || status == REAMS_ERROR_NUMERICAL)) {
        storage *old = (*d->handle)->view.storage;
        (*d->handle)->view = *d->target;
        storage_release(old);
    } else if (status == REAMS_OK) {
        *d->handle = d->made;
    } else if (d->made) {
        reams_release(d->made);
    } else {
        storage_release(own);
    }
}
