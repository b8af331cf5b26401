#include "core/tensor.h"

#include <stdlib.h>
#include <string.h>

reams_status view_new(const reams_context *ctx, const reams_form *form, lifetime life, view *out) {
    storage *s = NULL;
    TRY(make_form(form->dtype, form->ndim, form->shape, &out->form));
    TRY(storage_new(ctx, memory_allocate, view_bytes(out), life, &s));
    row_major_strides(&out->form, out->strides);
    out->storage = s, out->offset = 0;
    return REAMS_OK;
}

void view_free_scratch(const reams_context *ctx, view *v) {
    if (!v->storage) return;
    scratch_free(ctx, v->storage->data, v->storage->bytes);
    v->storage->bytes = 0;
    storage_release(v->storage);
    v->storage = NULL;
}

reams_status tensor_taking_view(const view *v, reams_tensor **out) {
    reams_tensor *t = host_bytes(sizeof *t);
    if (!t) return REAMS_ERROR_MEMORY;
    atomic_init(&t->references, 1);
    t->view = *v;
    *out = t;
    return REAMS_OK;
}

reams_status tensor_from_view(const view *v, reams_tensor **out) {
    TRY(tensor_taking_view(v, out));
    storage_retain(v->storage);
    return REAMS_OK;
}

bool is_row_major(const view *v) {
    int64_t stride = 1;
    if (form_size(&v->form) == 0) return true;
    for (int32_t i = v->form.ndim - 1; i >= 0; stride *= v->form.shape[i--])
        if (v->form.shape[i] != 1 && v->strides[i] != stride) return false;
    return true;
}

bool layout_reach(const reams_form *form, const int64_t *strides, int64_t *least, int64_t *greatest) {
    const int64_t limit = INT64_MAX / 64; /* room for an element's bytes, and for sums of two reaches */
    *least = *greatest = 0;
    for (int32_t i = 0; i < form->ndim; i++) {
        int64_t reach = 0;
        if (__builtin_mul_overflow(form->shape[i] - 1, strides[i], &reach)) return false;
        if (reach > limit || reach < -limit) return false;
        *(reach < 0 ? least : greatest) += reach;
    }
    return *greatest - *least <= limit;
}

reams_status tensor_new(const reams_context *ctx, const reams_form *form, reams_tensor **out) {
    view v = {0};
    TRY(view_new(ctx, form, LASTING, &v));
    end_use(ctx, &(storage_use){v.storage, true}, 1); /* the allocation itself is ordered on the stream */
    reams_status status = tensor_from_view(&v, out);
    storage_release(v.storage);
    return status;
}

reams_status reams_empty(const reams_context *ctx, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                         reams_tensor **out) {
    if (!ctx) return null_handle("empty");
    REQUIRE("empty", out);
    reams_form form;
    TRY(blame("empty", make_form(dtype, ndim, shape, &form)));
    return blame("empty", tensor_new(ctx, &form, out));
}

/* Fills in the strides and offset of a view of the caller's memory, and gives the bytes that it spans. */
static reams_status lay_over(const device *d, const void *data, const int64_t *strides, view *v,
                             int64_t *bytes) {
    row_major_strides(&v->form, v->strides);
    *bytes = 0;
    if (form_size(&v->form) == 0) return REAMS_OK;
    for (int32_t i = 0; strides && i < v->form.ndim; i++)
        if (v->form.shape[i] != 1) v->strides[i] = strides[i];

    int64_t least = 0, greatest = 0;
    if (!layout_reach(&v->form, v->strides, &least, &greatest))
        return refuse("strides %s reach too far", tuple_text(v->form.ndim, v->strides).text);
    if (!data) return refuse("the data of shape %s is NULL", shape_text(&v->form).text);
    /* A GPU loads a complex number in one piece. */
    int64_t alignment = reams_dtype_size(d->is_host ? real_dtype(v->form.dtype) : v->form.dtype);
    if ((uintptr_t)data % (uintptr_t)alignment)
        return refuse("%s data must be aligned to %d bytes, got %p", reams_dtype_name(v->form.dtype),
                      (int)alignment, data);
    v->offset = -least;
    *bytes = (greatest - least + 1) * reams_dtype_size(v->form.dtype);
    return REAMS_OK;
}

static reams_status wrap(const reams_context *ctx, char *data, view *v, const int64_t *strides,
                         const reams_wrap_options *given, reams_tensor **out) {
    reams_wrap_options options;
    int64_t bytes = 0;
    TRY(read_options(given, &options, sizeof options));
    TRY(lay_over(ctx->device, data, strides, v, &bytes));
    char *start = data ? data - v->offset * reams_dtype_size(v->form.dtype) : NULL;
    TRY(storage_wrap(ctx->device, start, bytes, &options, &v->storage));
    reams_status status = tensor_taking_view(v, out);
    if (status != REAMS_OK) v->storage->deleter = NULL, storage_release(v->storage);
    return status;
}

reams_status reams_wrap(const reams_context *ctx, void *data, reams_dtype dtype, int32_t ndim,
                        const int64_t *shape, const int64_t *strides, const reams_wrap_options *options,
                        reams_tensor **out) {
    if (!ctx) return null_handle("wrap");
    REQUIRE("wrap", out);
    view v = {0};
    TRY(blame("wrap", make_form(dtype, ndim, shape, &v.form)));
    return blame("wrap", wrap(ctx, data, &v, strides, options, out));
}

reams_tensor *reams_retain(reams_tensor *a) {
    if (a) atomic_fetch_add(&a->references, 1);
    return a;
}

void reams_release(reams_tensor *a) {
    if (!a || !is_last_reference(&a->references)) return;
    storage_release(a->view.storage);
    free(a);
}

reams_dtype reams_dtype_of(const reams_tensor *a) { return a ? a->view.form.dtype : -1; }
int32_t reams_ndim(const reams_tensor *a) { return a ? a->view.form.ndim : 0; }
const int64_t *reams_shape(const reams_tensor *a) { return a ? a->view.form.shape : NULL; }
const int64_t *reams_strides(const reams_tensor *a) { return a ? a->view.strides : NULL; }
int64_t reams_size(const reams_tensor *a) { return a ? form_size(&a->view.form) : 0; }
void *reams_data(const reams_tensor *a) { return a ? view_data(&a->view) : NULL; }
const char *reams_device(const reams_tensor *a) { return a ? a->view.storage->device->name : NULL; }
int32_t reams_is_read_only(const reams_tensor *a) { return a && a->view.storage->read_only; }
