/* Several values as one. */
#include "core/views.h"
#include "graph/elements.h"
#include "graph/shapes.h"
#include "ops/calls/integers.h"
#include "ops/formulas.h"

typedef struct join_options {
    double axis;
} join_options;

/* ---- concatenate ---- */

static reams_status read_joined_axis(const void *options, const reams_form *form, int32_t *axis) {
    return read_axis("axis", ((const join_options *)options)->axis, form, axis);
}

static reams_status check_concatenate(call *c) {
    reams_form whole = c->input[0]->form;
    int32_t axis = 0;
    TRY(read_joined_axis(c->options, &whole, &axis));
    for (int k = 1; k < c->input_count; k++) {
        reams_form part = c->input[k]->form;
        const int64_t extent = part.ndim == whole.ndim ? part.shape[axis] : 0;
        part.shape[axis] = whole.shape[axis];
        if (!same_shape(&part, &whole))
            return refuse_shape("the shapes may differ only on axis %d, got %s and %s", axis,
                                shape_text(&c->input[0]->form).text, shape_text(&c->input[k]->form).text);
        whole.shape[axis] += smaller(extent, INT64_MAX - whole.shape[axis]);
    }
    c->batch = whole, c->batch.ndim = axis;
    return make_form(whole.dtype, whole.ndim, whole.shape, &c->result[0]);
}

static reams_status run_concatenate(const reams_context *ctx, const call *c) {
    int32_t axis = 0;
    TRY(read_joined_axis(c->options, &c->result[0], &axis));
    for (int64_t k = 0, start = 0; k < c->input_count; start += c->input[k++]->form.shape[axis]) {
        const view part = view_range(*c->output[0], axis, start, c->input[k]->form.shape[axis], 1);
        TRY(copy_view(ctx, c->input[k], &part));
    }
    return REAMS_OK;
}

static void concatenate_backward(graph *g, const node *y, value *const *bar, value **out) {
    const int32_t axis = y->batch.ndim;
    for (int64_t k = 0, start = 0; k < y->input_count; start += form_of(y->in[k++])->shape[axis])
        out[k] = slice(g, bar[0], axis, start, form_of(y->in[k])->shape[axis]);
}

OPERATION(concatenate) = {
    .summary = "the inputs end to end",
    .signature = "part(*), ... -> whole(*)",
    .options_bytes = sizeof(join_options),
    .parameters = {NUMBER(join_options, axis, "along which the parts lie", 0)},
    .check = check_concatenate,
    .run = run_concatenate,
    .backward = concatenate_backward,
    .link = link_all_but_one,
    .rule = MOVING,
    .is_unlisted = true,
    .takes_integers = true,
};

/* More parts than a node takes are joined in groups first. */
value *concatenate(graph *g, int32_t axis, int count, value *const *parts) {
    if (count < 1) return fail_graph(g, refuse("concatenate: it needs at least one input"));
    if (count == 1) return parts[0];
    value *groups[REAMS_MAX_INPUTS];
    const int size = (int)divide_up(count, REAMS_MAX_INPUTS), group_count = (int)divide_up(count, size);
    for (int k = 0; k < group_count; k++)
        groups[k] = concatenate(g, axis, (int)smaller(size, count - k * size), parts + k * size);
    return add_node(g, &concatenate_operation, &(join_options){axis}, group_count, groups)->out[0];
}

/* ---- stack ---- */

static reams_status check_stack(call *c) {
    view whole = *c->input[0];
    for (int k = 1; k < c->input_count; k++)
        if (!same_shape(&c->input[k]->form, &whole.form))
            return refuse_shape("the shapes must be equal, got %s and %s", shape_text(&whole.form).text,
                                shape_text(&c->input[k]->form).text);
    int32_t axis = 0;
    TRY(read_new_axis(((const join_options *)c->options)->axis, &whole.form, &axis));
    whole = view_insert(whole, axis, c->input_count, 0);
    c->batch = whole.form, c->batch.ndim = axis;
    return make_form(whole.form.dtype, whole.form.ndim, whole.form.shape, &c->result[0]);
}

static void expand_stack(graph *g, const node *y, value **out) {
    out[0] = stack_along(g, y->batch.ndim, y->input_count, y->in);
}

OPERATION(stack) = {
    .summary = "the inputs along a new axis",
    .signature = "part(*), ... -> whole(*)",
    .options_bytes = sizeof(join_options),
    .parameters = {NUMBER(join_options, axis, "the new one", 0)},
    .check = check_stack,
    .expand = expand_stack,
    .is_unlisted = true,
    .takes_integers = true,
};

value *stack_along(graph *g, int32_t axis, int count, value *const *parts) {
    value **layers = (value **)graph_memory(g, (size_t)larger(count, 1) * sizeof(value *));
    if (!layers) return fail_graph(g, REAMS_ERROR_MEMORY);
    for (int k = 0; k < count; k++) layers[k] = insert_axis(g, parts[k], axis);
    return concatenate(g, axis, count, layers);
}
