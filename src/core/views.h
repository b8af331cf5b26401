/* Views of views, as values. Axes and indices are in range and not negative; reams.h's functions check them.
 */
#pragma once
#include "core/tensor.h"

static inline void swap_view_axes(view *v, int32_t axis1, int32_t axis2) {
    const int64_t extent = v->form.shape[axis1], stride = v->strides[axis1];
    v->form.shape[axis1] = v->form.shape[axis2], v->strides[axis1] = v->strides[axis2];
    v->form.shape[axis2] = extent, v->strides[axis2] = stride;
}

view view_swap(view v, int32_t axis1, int32_t axis2);
view view_select(view v, int32_t axis, int64_t index);
view view_range(view v, int32_t axis, int64_t start, int64_t count, int64_t step);
view view_diagonal(view v, int64_t offset, int32_t axis1, int32_t axis2);

/* A new axis at `axis`. The view must have room for one. */
view view_insert(view v, int32_t axis, int64_t extent, int64_t stride);
void add_unit_axis(view *v, int32_t axis);

/* False, changing nothing, if the shape does not broadcast or the strides do not allow it. */
bool view_expand(view *v, const reams_form *to);
bool view_reshape(view *v, const reams_form *to);

/* Swaps the last two axes. */
static inline view view_transposed(view v) { return view_swap(v, v.form.ndim - 2, v.form.ndim - 1); }

/* How many matrices there are, without those that a batch axis only repeats. */
static inline int64_t distinct_count(const view *a) {
    int64_t count = 1;
    for (int32_t axis = 0; axis < a->form.ndim - 2; axis++)
        count *= a->strides[axis] ? a->form.shape[axis] : smaller(a->form.shape[axis], 1);
    return count;
}

/* Turn an axis or an index that may count from the end into one that does not. */
reams_status check_axis(const reams_form *form, int32_t *axis);
reams_status check_index(const reams_form *form, int32_t axis, int64_t *index);

/* A caller's shape for the elements of `v`, in which one extent may be -1. */
reams_status resolve_shape(const view *v, int32_t ndim, const int64_t *shape, reams_form *form);
