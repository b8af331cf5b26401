/* The one step that is not in the table, because outside a net it is a view. */
#include "net/transpose.h"

#include "core/views.h"
#include "ops/elements.h"

reams_status transposed_input(const call *c, view *out) {
    int32_t axes[2];
    for (int i = 0; i < 2; i++) {
        double axis = c->parameter[i];
        if (!(axis >= INT32_MIN && axis <= INT32_MAX) || axis != (int32_t)axis)
            return refuse("%s must be an integer, got %g", c->op->about.parameters[i].name, axis);
        axes[i] = (int32_t)axis;
        TRY(check_axis(&c->input[0]->form, &axes[i]));
    }
    *out = view_swap(*c->input[0], axes[0], axes[1]);
    return REAMS_OK;
}

static reams_status infer_transpose(call *c) {
    view swapped;
    TRY(transposed_input(c, &swapped));
    c->result[0] = swapped.form;
    return REAMS_OK;
}

static reams_status run_transpose(const reams_context *ctx, call *c) {
    view swapped;
    TRY(transposed_input(c, &swapped));
    return copy_view(ctx, &swapped, &c->output[0]);
}

const operation transpose_operation = {
    .about = {"transpose", NULL, 1, 1, 2, .inputs = {"a"}, .outputs = {"transposed"},
              .parameters = {{"axis1", .default_number = -2}, {"axis2", .default_number = -1}}},
    .infer = infer_transpose,
    .run = run_transpose,
};
