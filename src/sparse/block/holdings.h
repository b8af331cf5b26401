/* Arrays that are made one by one, and released together. */
#pragma once
#include "core/tensor.h"

/* It starts as {0}. */
typedef struct holdings {
    struct holding *first;
} holdings;

void release_holdings(holdings *h);

/* Row-major on the context's device, unset, and followed by BLOCK_PADDING bytes. */
reams_status hold_array(const reams_context *ctx, holdings *h, const reams_form *form, view *out);

static inline reams_status hold_vector(const reams_context *ctx, holdings *h, reams_dtype dtype,
                                       int64_t length, view *out) {
    return hold_array(ctx, h, &(reams_form){dtype, 1, {length}}, out);
}

/* The host's memory, unset; or NULL, and the message is set. */
void *hold_on_host(const reams_context *ctx, holdings *h, int64_t bytes);

#define HOLD_ON_HOST(ctx, h, pointer, count)                                                                 \
    TRY(((pointer) = hold_on_host(ctx, h, (count) * (int64_t)sizeof *(pointer))) ? REAMS_OK                  \
                                                                                 : REAMS_ERROR_MEMORY)

/* The same bytes where the context's device can read them: a copy, unless that is the host. */
reams_status hold_on_device(const reams_context *ctx, holdings *h, const void *host, int64_t bytes,
                            const void **out);

/* So many of a vector's elements from `first` on, as a row-major array. */
view part_of(const view *vector, int64_t first, int32_t ndim, const int64_t *shape);

static inline void *element_at(const view *vector, int64_t index) {
    return view_data(vector) + index * reams_dtype_size(vector->form.dtype);
}
