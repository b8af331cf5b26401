/* Changes of shape that may have to move the elements. */
#include "core/views.h"
#include "graph/elements.h"
#include "runtime/context.h"

reams_status reams_contiguous(const reams_context *ctx, const reams_tensor *a, reams_tensor **out) {
    if (!ctx || !a) return null_handle("contiguous");
    REQUIRE("contiguous", out);
    if (is_row_major(&a->view)) return reams_alias(a, out);
    reams_context there = context_on(ctx, a->view.storage->device);
    reams_tensor *copy = NULL;
    TRY(reams_copy(&there, a, &copy));
    *out = copy;
    return REAMS_OK;
}

reams_status reams_reshape(const reams_context *ctx, const reams_tensor *a, int32_t ndim,
                           const int64_t *shape, reams_tensor **out) {
    if (!ctx || !a) return null_handle("reshape");
    REQUIRE("reshape", out);
    view v = a->view;
    reams_form form;
    TRY(blame("reshape", resolve_shape(&v, ndim, shape, &form)));
    if (view_reshape(&v, &form)) return blame("reshape", tensor_from_view(&v, out));
    TRY(blame("reshape", reams_contiguous(ctx, a, out)));
    view_reshape(&(*out)->view, &form);
    return REAMS_OK;
}

/* Views keep offsets and not addresses, so all of them follow the storage to its new memory. */
static reams_status grow(const reams_context *ctx, const view *v, int64_t elements, bool keep) {
    storage *s = v->storage;
    if (s->wrapped || s->exports)
        return refuse("%s memory cannot grow beyond its %lld bytes", s->wrapped ? "wrapped" : "exported",
                      (long long)s->bytes);
    reams_context there = context_on(ctx, s->device);
    if (is_capturing(&there)) return refuse("growing a tensor cannot be captured in a CUDA graph");
    view old = {s, 0, {v->form.dtype, 1, {s->bytes / reams_dtype_size(v->form.dtype)}}, {1}}, roomy;
    TRY(view_new(&there, &(reams_form){v->form.dtype, 1, {elements}}, LASTING, &roomy));
    end_use(&there, &(storage_use){roomy.storage, true}, 1);
    roomy.form = old.form;
    reams_status status = keep ? copy_view(&there, &old, &roomy) : REAMS_OK;
    if (status == REAMS_OK) storage_swap_memory(s, roomy.storage);
    storage_release(roomy.storage);
    return status;
}

static reams_status resize(const reams_context *ctx, view *v, int32_t ndim, const int64_t *shape,
                           reams_resize_mode mode) {
    reams_form form;
    TRY(make_form(v->form.dtype, ndim, shape, &form));
    if (mode != REAMS_KEEP && mode != REAMS_DISCARD) return refuse("%d is not a reams_resize_mode", mode);
    if (!is_row_major(v))
        return refuse("the tensor must be contiguous, got shape %s with strides %s",
                      shape_text(&v->form).text, tuple_text(v->form.ndim, v->strides).text);
    int64_t needed = v->offset + form_size(&form);
    if (needed > v->storage->bytes / reams_dtype_size(form.dtype))
        TRY(grow(ctx, v, needed, mode == REAMS_KEEP));
    v->form = form;
    row_major_strides(&form, v->strides);
    return REAMS_OK;
}

reams_status reams_resize(const reams_context *ctx, reams_tensor *a, int32_t ndim, const int64_t *shape,
                          reams_resize_mode mode) {
    return ctx && a ? blame("resize", resize(ctx, &a->view, ndim, shape, mode)) : null_handle("resize");
}
