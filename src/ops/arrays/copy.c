/* Copies, in the same type or another. */
#include "graph/elements.h"
#include "ops/calls/call.h"
#include "ops/derivatives/rules.h"

typedef struct cast_options {
    int dtype;
} cast_options;

static reams_status check_copy(call *c) {
    c->batch = c->result[0] = c->input[0]->form;
    return REAMS_OK;
}

static reams_status check_cast(call *c) {
    const reams_form *form = &c->input[0]->form;
    c->batch = *form;
    return make_form(((const cast_options *)c->options)->dtype, form->ndim, form->shape, &c->result[0]);
}

static reams_status run_copy(const reams_context *ctx, const call *c) {
    return copy_view(ctx, c->input[0], c->output[0]);
}

const char *const dtype_names[] = {"float32", "float64", "complex64", "complex128", "int32", "int64", NULL};

OPERATION(copy) = {
    .summary = "a row-major copy",
    .signature = "a(*) -> copy(*)",
    .check = check_copy,
    .run = run_copy,
    .backward = pass_backward,
    .rule = MOVING,
    .takes_integers = true,
    .any_device = true,
    .in_place = 1,
};

OPERATION(cast) = {
    .summary = "the elements in another type",
    .signature = "a(*) -> cast(*)",
    .options_bytes = sizeof(cast_options),
    .parameters = {CHOICE(cast_options, dtype, "the new type", dtype_names, .required = true)},
    .check = check_cast,
    .run = run_copy,
    .backward = pass_backward,
    .rule = MOVING,
    .takes_integers = true,
    .any_device = true,
    .in_place = 1,
};

value *copy(graph *g, value *a) { return APPLY(g, copy, NULL, a)->out[0]; }

value *cast(graph *g, value *a, reams_dtype dtype) {
    return dtype_of(a) == dtype ? a : APPLY(g, cast, &(cast_options){dtype}, a)->out[0];
}

reams_status reams_copy(const reams_context *ctx, const reams_tensor *a, reams_tensor **out) {
    return run_operation(ctx, &copy_operation, &(arguments){{a}, .output = {out}});
}

reams_status reams_cast(const reams_context *ctx, const reams_tensor *a, reams_dtype dtype,
                        reams_tensor **out) {
    return run_operation(ctx, &cast_operation, &(arguments){{a}, &(cast_options){dtype}, {out}});
}
