/* Calls by name. */
#include "graph/arguments.h"
#include "graph/shapes.h"
#include "ops/calls/call.h"

#include <string.h>

const operation *find_listed(const char *name) {
    const reams_operation *about = reams_find_operation(name);
    if (!about) set_message("there is no operation \"%s\"", name);
    return (const operation *)about;
}

static reams_status read_request(const reams_request *request, any_options *options, call *c) {
    REQUIRE("call", request);
    REQUIRE("call", request->operation);
    c->op = find_listed(request->operation), c->options = options, c->input_count = request->input_count;
    if (!c->op) return REAMS_ERROR_ARGUMENT;
    const char *name = c->op->about.name;
    if (request->argument_count > 0) REQUIRE(name, request->arguments);
    TRY(blame(name, check_input_count(c->op, c->input_count)));
    TRY(blame(name, read_arguments(c->op, request->arguments, request->argument_count, options)));
    REQUIRE(name, request->inputs);
    for (int k = 0; k < c->input_count; k++) {
        if (!request->inputs[k]) return null_handle(name);
        c->input[k] = &request->inputs[k]->view;
    }
    return REAMS_OK;
}

/* For its forms alone: the call is left without options. */
static reams_status check_request(const reams_request *request, call *c) {
    any_options options;
    reams_status status = read_request(request, &options, c);
    if (status == REAMS_OK) status = blame(c->op->about.name, check_call(c));
    c->options = NULL;
    return status;
}

reams_status reams_infer(const reams_request *request, reams_form *outputs, reams_form *info) {
    call c = {0};
    TRY(check_request(request, &c));
    REQUIRE("infer", outputs);
    memcpy(outputs, c.result, (size_t)c.op->about.output_count * sizeof *outputs);
    if (info) *info = c.batch;
    return REAMS_OK;
}

reams_status reams_infer_batch(const reams_request *request, int32_t *input_axes, int32_t *output_axes) {
    call c = {0};
    TRY(check_request(request, &c));
    REQUIRE("infer_batch", input_axes);
    REQUIRE("infer_batch", output_axes);
    *output_axes = c.batch.ndim;
    for (int k = 0; k < c.input_count; k++)
        input_axes[k] = (int32_t)smaller(larger(c.input[k]->form.ndim - c.input_rank[k], 0), c.batch.ndim);
    return REAMS_OK;
}

reams_status reams_call(const reams_context *ctx, const reams_request *request, reams_tensor **const *outputs,
                        reams_tensor **info) {
    call c = {0};
    any_options options;
    if (!ctx) return null_handle("call");
    TRY(read_request(request, &options, &c));
    REQUIRE("call", outputs);
    return run_call(ctx, &c, outputs, info);
}

static reams_status call_for_every_output(const reams_context *ctx, void *c) {
    reams_tensor *never_made[MOST_OUTPUTS] = {0}, **outputs[MOST_OUTPUTS];
    for (int k = 0; k < MOST_OUTPUTS; k++) outputs[k] = &never_made[k];
    return run_call(ctx, c, outputs, NULL);
}

reams_status reams_compile(const reams_context *ctx, const reams_request *request) {
    call c = {0};
    any_options options;
    if (!ctx) return null_handle("compile");
    TRY(read_request(request, &options, &c));
    return prepare_work(ctx, call_for_every_output, &c, false);
}
