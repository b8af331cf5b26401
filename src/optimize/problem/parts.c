#include "optimize/problem/parts.h"

#include "graph/elements.h"
#include "graph/shapes.h"
#include "kernels/sparse/sparse.h"
#include "runtime/context.h"
#include "sparse/grouping.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

void release_variables(reams_variables *v) {
    reams_program_release(v->move), reams_program_release(v->hold), release_holdings(&v->held), free(v);
}

void release_group(residual_group *g) {
    for (int k = 0; k < g->pass_count; k++) reams_program_release(g->passes[k]);
    reams_program_release(g->cost), release_holdings(&g->held), free((void *)g->passes), free(g);
}

reams_status check_problem(const reams_context *ctx, const reams_problem *p, bool changes) {
    if (p->device != ctx->device)
        return refuse("mixed devices: the problem is on %s, but the context is on %s", p->device->name,
                      ctx->device->name);
    if (is_capturing(ctx)) return refuse("it waits for the GPU, and cannot be captured in a CUDA graph");
    return changes && p->is_busy ? refuse("the problem is being solved") : REAMS_OK;
}

reams_status finish_call(const reams_context *ctx, const char *function, reams_status status) {
    if (status == REAMS_OK) return blame(function, reams_synchronize(ctx));
    char message[MESSAGE_BYTES];
    snprintf(message, sizeof message, "%s", reams_last_error());
    reams_synchronize(ctx);
    return fail(status, "%s: %s", function, message);
}

reams_status read_on_host(const reams_context *ctx, holdings *h, const view *from, reams_dtype dtype,
                          view *out) {
    const reams_context host = host_context(ctx);
    reams_form form = from->form;
    if (is_complex(form.dtype)) return refuse("it must be real, got %s", reams_dtype_name(form.dtype));
    form.dtype = dtype;
    TRY(hold_array(&host, h, &form, out));
    return copy_view(ctx, from, out);
}

typedef struct narrowing {
    const void *given;
    bool is_wide;
    int64_t stride, limit;
    int32_t *indices;
    atomic_bool *has_stray;
} narrowing;

/* An index out of range becomes -1. */
static void narrow_range(const void *shared, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const narrowing n = *(const narrowing *)shared;
    bool has_stray = false;
    for (int64_t k = first; k < end; k++) {
        const int64_t index = index_at(n.given, n.is_wide, k * n.stride);
        const bool is_stray = index < 0 || index >= n.limit;
        n.indices[k] = is_stray ? -1 : (int32_t)index, has_stray |= is_stray;
    }
    if (has_stray) *n.has_stray = true;
}

static reams_status narrow_indices(const reams_context *ctx, holdings *passing, const reams_variables *v,
                                   view given, int32_t *indices) {
    const view on_device = given;
    atomic_bool has_stray = false;
    if (!given.storage->device->is_host)
        TRY(read_on_host(ctx, passing, &on_device, given.form.dtype, &given));
    const narrowing n = {
        view_data(&given), given.form.dtype == REAMS_INT64, given.strides[0], v->count, indices, &has_stray};
    TRY(in_parallel(ctx, narrow_range, &n, given.form.shape[0], 1, 0));
    if (!has_stray) return REAMS_OK;
    int64_t k = 0;
    while (indices[k] >= 0) k++;
    return refuse("index %" PRId64 " is %lld, which is out of range: there are %" PRId64
                  " blocks, counted from 0",
                  k, index_at(n.given, n.is_wide, k * n.stride), v->count);
}

reams_status read_indices(const reams_context *ctx, holdings *h, const reams_variables *v,
                          const reams_tensor *given, const int32_t **indices, int64_t *count) {
    *indices = NULL, *count = v->count;
    if (!given) return REAMS_OK;
    const reams_form *form = &given->view.form;
    if (!is_integer(form->dtype) || form->ndim != 1)
        return refuse("indices must be integers on one axis, got %s of shape %s",
                      reams_dtype_name(form->dtype), shape_text(form).text);
    int32_t *narrow = NULL;
    HOLD_ON_HOST(ctx, h, narrow, form->shape[0]);
    *indices = narrow, *count = form->shape[0];
    holdings passing = {0};
    const reams_status status = narrow_indices(ctx, &passing, v, given->view, narrow);
    release_holdings(&passing);
    return status;
}
