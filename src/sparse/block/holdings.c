#include "sparse/block/holdings.h"

#include "kernels/block_sparse/block_work.h"
#include "runtime/context.h"
#include "sparse/matrix.h"

#include <stdlib.h>
#include <string.h>

typedef struct holding {
    struct holding *next;
    storage *storage;
} holding;

void release_holdings(holdings *h) {
    for (holding *each = h->first, *next = NULL; each; each = next)
        next = each->next, storage_release(each->storage), free(each);
    h->first = NULL;
}

view part_of(const view *vector, int64_t first, int32_t ndim, const int64_t *shape) {
    view part = {vector->storage, vector->offset + first, {vector->form.dtype, ndim}};
    memcpy(part.form.shape, shape, (size_t)ndim * sizeof *shape);
    row_major_strides(&part.form, part.strides);
    return part;
}

reams_status hold_array(const reams_context *ctx, holdings *h, const reams_form *form, view *out) {
    holding *fresh = host_zeros(sizeof *fresh);
    view all = {0};
    if (!fresh) return REAMS_ERROR_MEMORY;
    fresh->next = h->first, h->first = fresh;
    TRY(new_vector(ctx, form->dtype, form_size(form) + BLOCK_PADDING / reams_dtype_size(form->dtype), &all));
    fresh->storage = all.storage;
    *out = part_of(&all, 0, form->ndim, form->shape);
    return REAMS_OK;
}

void *hold_on_host(const reams_context *ctx, holdings *h, int64_t bytes) {
    const reams_context host = host_context(ctx);
    view words;
    return hold_vector(&host, h, REAMS_INT64, divide_up(bytes, 8), &words) == REAMS_OK ? view_data(&words)
                                                                                       : NULL;
}

reams_status hold_on_device(const reams_context *ctx, holdings *h, const void *host, int64_t bytes,
                            const void **out) {
    view words;
    *out = host;
    if (ctx->device->is_host) return REAMS_OK;
    TRY(hold_vector(ctx, h, REAMS_INT64, divide_up(bytes, 8), &words));
    *out = view_data(&words);
    return bytes ? backend_of(ctx)->upload(ctx, view_data(&words), host, bytes) : REAMS_OK;
}
