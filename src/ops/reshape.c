/* Changes of shape that may have to move the elements. */
#include "core/views.h"
#include "runtime/context.h"

reams_status reams_contiguous(const reams_context *ctx, const reams_tensor *a, reams_tensor **out) {
    if (!ctx || !a || !out) return null_handle("contiguous");
    if (is_row_major(&a->view)) return reams_alias(a, out);
    reams_context there = context_on(ctx, a->view.storage->device);
    reams_tensor *copy = NULL;
    TRY(reams_copy(&there, a, &copy));
    *out = copy;
    return REAMS_OK;
}

reams_status reams_reshape(const reams_context *ctx, const reams_tensor *a, int32_t ndim,
                           const int64_t *shape, reams_tensor **out) {
    if (!ctx || !a || !out) return null_handle("reshape");
    view v = a->view;
    reams_form form;
    TRY(blame("reshape", resolve_shape(&v, ndim, shape, &form)));
    if (view_reshape(&v, &form)) return blame("reshape", tensor_from_view(&v, out));
    TRY(blame("reshape", reams_contiguous(ctx, a, out)));
    view_reshape(&(*out)->view, &form);
    return REAMS_OK;
}
