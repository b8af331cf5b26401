/* Operations that rearrange axes and move no element. Only graphs have them: elsewhere a view is a tensor. */
#include "core/views.h"
#include "graph/shapes.h"
#include "ops/calls/integers.h"
#include "ops/derivatives/rules.h"

static void reshape_backward(graph *g, const node *y, value *const *bar, value **out) {
    out[0] = reshape(g, bar[0], form_of(y->in[0]));
}

/* ---- Swapping two axes ---- */

typedef struct axis_pair {
    double axis1, axis2;
} axis_pair;

static reams_status view_swapped(const void *options, view *v) {
    const axis_pair *given = options;
    int32_t axis1 = 0, axis2 = 0;
    TRY(read_axis("axis1", given->axis1, &v->form, &axis1));
    TRY(read_axis("axis2", given->axis2, &v->form, &axis2));
    swap_view_axes(v, axis1, axis2);
    return REAMS_OK;
}

static void transpose_backward(graph *g, const node *y, value *const *bar, value **out) {
    out[0] = add_node(g, y->op, y->options, 1, bar)->out[0];
}

OPERATION(transpose) = {
    .summary = "two axes swapped",
    .signature = "a(*) -> transposed(*)",
    .options_bytes = sizeof(axis_pair),
    .parameters = {NUMBER(axis_pair, axis1, "one axis", -2), NUMBER(axis_pair, axis2, "the other", -1)},
    .view = view_swapped,
    .unview = view_swapped,
    .backward = transpose_backward,
    .rule = MOVING,
    .is_unlisted = true,
};

value *swap_axes(graph *g, value *a, int32_t axis1, int32_t axis2) {
    return APPLY(g, transpose, (&(axis_pair){axis1, axis2}), a)->out[0];
}

/* ---- Any order of axes ---- */

typedef struct permute_options {
    const char *axes;
} permute_options;

static reams_status read_order(const void *options, const reams_form *form, integer_list *order) {
    const char *text = ((const permute_options *)options)->axes;
    TRY(read_list("axes", text, order));
    if (order->count != form->ndim)
        return refuse("axes must name each axis of shape %s, got \"%s\"", shape_text(form).text, text);
    return check_axes(form, order, &(unsigned){0});
}

static reams_status reorder(const void *options, bool backwards, view *v) {
    const view old = *v;
    integer_list order;
    TRY(read_order(options, &old.form, &order));
    for (int64_t i = 0; i < order.count; i++) {
        const int64_t to = backwards ? order.item[i] : i, from = backwards ? i : order.item[i];
        v->form.shape[to] = old.form.shape[from], v->strides[to] = old.strides[from];
    }
    return REAMS_OK;
}

static reams_status view_permuted(const void *options, view *v) { return reorder(options, false, v); }
static reams_status view_unpermuted(const void *options, view *v) { return reorder(options, true, v); }

static void permute_backward(graph *g, const node *y, value *const *bar, value **out) {
    integer_list order;
    int32_t inverse[REAMS_MAX_DIMS] = {0};
    read_order(y->options, form_of(bar[0]), &order);
    for (int32_t i = 0; i < order.count; i++) inverse[order.item[i]] = i;
    out[0] = permute(g, bar[0], inverse);
}

OPERATION(permute) = {
    .summary = "the axes in another order",
    .signature = "a(*) -> permuted(*)",
    .options_bytes = sizeof(permute_options),
    .parameters = {TEXT(permute_options, axes, "the old ones in their new order, such as 2,0,1",
                        .required = true)},
    .view = view_permuted,
    .unview = view_unpermuted,
    .backward = permute_backward,
    .rule = MOVING,
    .is_unlisted = true,
};

value *permute(graph *g, value *a, const int32_t *axes) {
    if (g->status != REAMS_OK) return a; /* a stand-in may have more axes than are given */
    int64_t order[REAMS_MAX_DIMS];
    for (int32_t i = 0; i < ndim_of(a); i++) order[i] = axes[i];
    const shape_string list = list_text(ndim_of(a), order);
    return APPLY(g, permute, &(permute_options){list.text}, a)->out[0];
}

/* ---- Axes of extent 1 ---- */

typedef struct one_axis {
    double axis;
} one_axis;

static reams_status view_with_axis(const void *options, view *v) {
    int32_t axis = 0;
    TRY(read_new_axis(((const one_axis *)options)->axis, &v->form, &axis));
    add_unit_axis(v, axis);
    return REAMS_OK;
}

static reams_status view_without_axis(const void *options, view *v) {
    int32_t axis = 0;
    TRY(read_axis("axis", ((const one_axis *)options)->axis, &v->form, &axis));
    if (v->form.shape[axis] != 1)
        return refuse("axis %d of shape %s must have extent 1", axis, shape_text(&v->form).text);
    *v = view_select(*v, axis, 0);
    return REAMS_OK;
}

OPERATION(insert_axis) = {
    .summary = "one more axis, of extent 1",
    .signature = "a(*) -> longer(*)",
    .options_bytes = sizeof(one_axis),
    .parameters = {NUMBER(one_axis, axis, "its place in the result", .required = true)},
    .view = view_with_axis,
    .unview = view_without_axis,
    .backward = reshape_backward,
    .rule = MOVING,
    .is_unlisted = true,
};

OPERATION(remove_axis) = {
    .summary = "without an axis of extent 1",
    .signature = "a(*) -> shorter(*)",
    .options_bytes = sizeof(one_axis),
    .parameters = {NUMBER(one_axis, axis, "one of extent 1", .required = true)},
    .view = view_without_axis,
    .unview = view_with_axis,
    .backward = reshape_backward,
    .rule = MOVING,
    .is_unlisted = true,
};

value *insert_axis(graph *g, value *a, int32_t axis) {
    return APPLY(g, insert_axis, &(one_axis){axis}, a)->out[0];
}
value *remove_axis(graph *g, value *a, int32_t axis) {
    return APPLY(g, remove_axis, &(one_axis){axis}, a)->out[0];
}

/* ---- Other shapes ---- */

typedef struct shape_options {
    const char *shape;
} shape_options;

static reams_status view_reshaped(const void *options, view *v) {
    integer_list extents;
    reams_form form;
    TRY(read_list("shape", ((const shape_options *)options)->shape, &extents));
    TRY(resolve_shape(v, extents.count, extents.item, &form));
    return view_reshape(v, &form) ? REAMS_OK : REAMS_ERROR_SHAPE; /* a run then copies it first */
}

static reams_status view_broadcast(const void *options, view *v) {
    reams_form form;
    TRY(read_form(v->form.dtype, ((const shape_options *)options)->shape, &form));
    if (view_expand(v, &form)) return REAMS_OK;
    return refuse_shape("shape %s does not broadcast to %s", shape_text(&v->form).text,
                        shape_text(&form).text);
}

OPERATION(reshape) = {
    .summary = "the same elements in another shape",
    .signature = "a(*) -> reshaped(*)",
    .options_bytes = sizeof(shape_options),
    .parameters = {TEXT(shape_options, shape, "such as 2,-1,3", .required = true)},
    .view = view_reshaped,
    .backward = reshape_backward,
    .rule = MOVING,
    .is_unlisted = true,
};

OPERATION(broadcast) = {
    .summary = "the elements repeated to fill a shape",
    .signature = "a(*) -> repeated(*)",
    .options_bytes = sizeof(shape_options),
    .parameters = {TEXT(shape_options, shape, "such as 2,3", .required = true)},
    .view = view_broadcast,
    .backward = pass_backward,
    .rule = MOVING,
    .is_unlisted = true,
};

static value *in_shape(graph *g, const operation *op, value *a, const reams_form *form) {
    if (same_shape(form_of(a), form)) return a;
    const shape_string shape = list_text(form->ndim, form->shape);
    return add_node(g, op, &(shape_options){shape.text}, 1, &a)->out[0];
}

value *reshape(graph *g, value *a, const reams_form *form) {
    return in_shape(g, &reshape_operation, a, form);
}
value *broadcast(graph *g, value *a, const reams_form *form) {
    return in_shape(g, &broadcast_operation, a, form);
}
