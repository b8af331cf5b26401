/* reams.h's views: the checks around views.h. */
#include "core/views.h"

#include <inttypes.h>

static reams_status publish(const char *name, reams_status status, const view *v, reams_tensor **out) {
    return blame(name, status == REAMS_OK ? tensor_from_view(v, out) : status);
}

reams_status reams_alias(const reams_tensor *a, reams_tensor **out) {
    if (!a) return null_handle("alias");
    REQUIRE("alias", out);
    return publish("alias", REAMS_OK, &a->view, out);
}

int32_t reams_is_contiguous(const reams_tensor *a) { return a && is_row_major(&a->view); }

reams_status reams_view(const reams_tensor *a, int32_t ndim, const int64_t *shape, reams_tensor **out) {
    if (!a) return null_handle("view");
    REQUIRE("view", out);
    view v = a->view;
    reams_form form;
    reams_status status = resolve_shape(&v, ndim, shape, &form);
    if (status == REAMS_OK && !view_reshape(&v, &form))
        status =
            refuse("shape %s with strides %s cannot be seen as %s without a copy; use reams_reshape",
                   shape_text(&v.form).text, tuple_text(v.form.ndim, v.strides).text, shape_text(&form).text);
    return publish("view", status, &v, out);
}

reams_status reams_transpose(const reams_tensor *a, int32_t axis1, int32_t axis2, reams_tensor **out) {
    if (!a) return null_handle("transpose");
    REQUIRE("transpose", out);
    TRY(blame("transpose", check_axis(&a->view.form, &axis1)));
    TRY(blame("transpose", check_axis(&a->view.form, &axis2)));
    view v = view_swap(a->view, axis1, axis2);
    return publish("transpose", REAMS_OK, &v, out);
}

static reams_status permute(const view *from, const int32_t *axes, view *to) {
    unsigned seen = 0;
    for (int32_t i = 0; i < from->form.ndim; i++) {
        int32_t axis = axes[i];
        TRY(check_axis(&from->form, &axis));
        if (seen >> axis & 1) return refuse("axis %d is named twice", axis);
        seen |= 1U << axis;
        to->form.shape[i] = from->form.shape[axis], to->strides[i] = from->strides[axis];
    }
    return REAMS_OK;
}

reams_status reams_permute(const reams_tensor *a, const int32_t *axes, reams_tensor **out) {
    if (!a) return null_handle("permute");
    REQUIRE("permute", out);
    if (a->view.form.ndim > 0) REQUIRE("permute", axes);
    view v = a->view;
    return publish("permute", permute(&a->view, axes, &v), &v, out);
}

static int64_t clip_bound(int64_t bound, int64_t extent, bool backwards) {
    return larger(smaller(bound < 0 ? bound + extent : bound, extent - backwards), -(int64_t)backwards);
}

reams_status reams_slice(const reams_tensor *a, int32_t axis, int64_t start, int64_t stop, int64_t step,
                         reams_tensor **out) {
    if (!a) return null_handle("slice");
    REQUIRE("slice", out);
    TRY(blame("slice", check_axis(&a->view.form, &axis)));
    if (step == 0) return refuse("slice: the step cannot be 0");
    start = clip_bound(start, a->view.form.shape[axis], step < 0),
    stop = clip_bound(stop, a->view.form.shape[axis], step < 0);
    int64_t count = step > 0 ? (stop > start ? (stop - start - 1) / step + 1 : 0)
                             : (stop < start ? (stop - start + 1) / step + 1 : 0);
    view v = view_range(a->view, axis, start, count, step);
    return publish("slice", REAMS_OK, &v, out);
}

reams_status reams_select(const reams_tensor *a, int32_t axis, int64_t index, reams_tensor **out) {
    if (!a) return null_handle("select");
    REQUIRE("select", out);
    view v = a->view;
    reams_status status = check_axis(&v.form, &axis);
    if (status == REAMS_OK) status = check_index(&v.form, axis, &index);
    if (status == REAMS_OK) v = view_select(v, axis, index);
    return publish("select", status, &v, out);
}

reams_status reams_expand(const reams_tensor *a, int32_t ndim, const int64_t *shape, reams_tensor **out) {
    if (!a) return null_handle("expand");
    REQUIRE("expand", out);
    view v = a->view;
    reams_form form;
    reams_status status = make_form(v.form.dtype, ndim, shape, &form);
    if (status == REAMS_OK && !view_expand(&v, &form))
        status =
            refuse("shape %s does not broadcast to %s", shape_text(&v.form).text, shape_text(&form).text);
    return publish("expand", status, &v, out);
}

reams_status reams_diagonal(const reams_tensor *a, int64_t offset, int32_t axis1, int32_t axis2,
                            reams_tensor **out) {
    if (!a) return null_handle("diagonal");
    REQUIRE("diagonal", out);
    TRY(blame("diagonal", check_axis(&a->view.form, &axis1)));
    TRY(blame("diagonal", check_axis(&a->view.form, &axis2)));
    if (axis1 == axis2) return refuse("diagonal: the axes must differ, got %d twice", axis1);
    view v = view_diagonal(a->view, offset, axis1, axis2);
    return publish("diagonal", REAMS_OK, &v, out);
}

static reams_status restride(view *v, const int64_t *strides, int64_t offset) {
    row_major_strides(&v->form, v->strides);
    if (form_size(&v->form) == 0) return REAMS_OK;
    for (int32_t i = 0; strides && i < v->form.ndim; i++)
        if (v->form.shape[i] > 1) v->strides[i] = strides[i];
    int64_t least = 0, greatest = 0, room = v->storage->bytes / reams_dtype_size(v->form.dtype);
    bool inside = layout_reach(&v->form, v->strides, &least, &greatest) && offset >= -least - v->offset &&
                  offset < room - greatest - v->offset;
    if (!inside)
        return refuse("shape %s with strides %s at offset %" PRId64
                      " passes the storage, which has offsets %" PRId64 " to %" PRId64,
                      shape_text(&v->form).text, tuple_text(v->form.ndim, v->strides).text, offset,
                      -v->offset, room - 1 - v->offset);
    v->offset += offset;
    return REAMS_OK;
}

reams_status reams_as_strided(const reams_tensor *a, int32_t ndim, const int64_t *shape,
                              const int64_t *strides, int64_t offset, reams_tensor **out) {
    if (!a) return null_handle("as_strided");
    REQUIRE("as_strided", out);
    view v = a->view;
    TRY(blame("as_strided", make_form(v.form.dtype, ndim, shape, &v.form)));
    return publish("as_strided", restride(&v, strides, offset), &v, out);
}
