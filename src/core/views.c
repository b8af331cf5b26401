#include "core/views.h"

#include <inttypes.h>

view view_swap(view v, int32_t axis1, int32_t axis2) { return swap_view_axes(&v, axis1, axis2), v; }

view view_select(view v, int32_t axis, int64_t index) {
    if (form_size(&v.form)) v.offset += index * v.strides[axis];
    v.form.ndim--;
    for (int32_t i = axis; i < v.form.ndim; i++)
        v.form.shape[i] = v.form.shape[i + 1], v.strides[i] = v.strides[i + 1];
    return v;
}

view view_range(view v, int32_t axis, int64_t start, int64_t count, int64_t step) {
    v.form.shape[axis] = count;
    if (form_size(&v.form)) v.offset += start * v.strides[axis];
    if (count > 1) v.strides[axis] *= step;
    return v;
}

void add_unit_axis(view *v, int32_t axis) {
    for (int32_t i = v->form.ndim++; i > axis; i--)
        v->form.shape[i] = v->form.shape[i - 1], v->strides[i] = v->strides[i - 1];
    v->form.shape[axis] = v->strides[axis] = 1;
}

view view_insert(view v, int32_t axis, int64_t extent, int64_t stride) {
    add_unit_axis(&v, axis);
    v.form.shape[axis] = extent, v.strides[axis] = stride;
    return v;
}

view view_diagonal(view v, int64_t offset, int32_t axis1, int32_t axis2) {
    int64_t rows = v.form.shape[axis1], cols = v.form.shape[axis2];
    offset = larger(smaller(offset, cols), -rows);
    int64_t top = larger(-offset, 0), left = larger(offset, 0), count = smaller(rows - top, cols - left);
    int64_t stride = count > 1 ? v.strides[axis1] + v.strides[axis2] : 1;
    v = view_range(view_range(v, axis1, top, count, 1), axis2, left, count, 1);
    v = view_select(view_select(v, (int32_t)larger(axis1, axis2), 0), (int32_t)smaller(axis1, axis2), 0);
    return view_insert(v, v.form.ndim, count, stride);
}

bool view_expand(view *v, const reams_form *to) {
    view wide = {v->storage, v->offset, *to};
    int32_t added = to->ndim - v->form.ndim;
    if (added < 0) return false;
    for (int32_t i = 0; i < v->form.ndim; i++) {
        if (v->form.shape[i] == to->shape[added + i])
            wide.strides[added + i] = v->strides[i];
        else if (v->form.shape[i] != 1)
            return false;
    }
    wide.form.dtype = v->form.dtype;
    *v = wide;
    return true;
}

/* From the last axis on, new axes are cut from a run of old ones that step as one. */
bool view_reshape(view *v, const reams_form *to) {
    view cut = {v->storage, v->offset, *to};
    cut.form.dtype = v->form.dtype;
    row_major_strides(to, cut.strides);
    int32_t old = v->form.ndim - 1;
    int64_t left = 1, stride = 1; /* of the run */
    for (int32_t i = form_size(to) ? to->ndim - 1 : -1; i >= 0; i--) {
        for (; left % to->shape[i]; old--) {
            if (v->form.shape[old] == 1) continue;
            if (left == 1) stride = v->strides[old];
            if (v->strides[old] != stride * left) return false;
            left *= v->form.shape[old];
        }
        cut.strides[i] = stride;
        left /= to->shape[i], stride *= to->shape[i];
    }
    *v = cut;
    return true;
}

reams_status check_axis(const reams_form *form, int32_t *axis) {
    if (*axis < -form->ndim || *axis >= form->ndim)
        return refuse("shape %s has no axis %d", shape_text(form).text, *axis);
    if (*axis < 0) *axis += form->ndim;
    return REAMS_OK;
}

reams_status check_index(const reams_form *form, int32_t axis, int64_t *index) {
    if (*index < -form->shape[axis] || *index >= form->shape[axis])
        return refuse("axis %d of shape %s has no index %" PRId64, axis, shape_text(form).text, *index);
    if (*index < 0) *index += form->shape[axis];
    return REAMS_OK;
}

reams_status resolve_shape(const view *v, int32_t ndim, const int64_t *shape, reams_form *form) {
    int64_t known[REAMS_MAX_DIMS], size = form_size(&v->form);
    int32_t unknown = -1;
    for (int32_t i = 0; shape && i < ndim && i < REAMS_MAX_DIMS; i++) {
        if (shape[i] == -1 && unknown < 0) unknown = i;
        known[i] = i == unknown ? 1 : shape[i];
    }
    TRY(make_form(v->form.dtype, ndim, shape ? known : NULL, form));
    if (unknown >= 0 && form_size(form)) form->shape[unknown] = size / form_size(form);
    if (form_size(form) == size) return REAMS_OK;
    return refuse("the %" PRId64 " elements of shape %s do not fill shape %s", size,
                  shape_text(&v->form).text, tuple_text(ndim, shape).text);
}
