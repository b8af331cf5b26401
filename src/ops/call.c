/* What every call goes through: checks, outputs, the run, and the report. */
#include "core/overlap.h"
#include "ops/failure.h"
#include "ops/outputs.h"

#include <string.h>

enum { MOST_DESTINATIONS = MOST_OUTPUTS + 1 };

const char *input_name(const call *c, int k) {
    return c->op->about.inputs[smaller(k, c->op->about.input_count - 1)];
}

static reams_status check_device(const reams_context *ctx, const call *c, const view *v, const char *name) {
    const device *d = v->storage->device;
    if (d == ctx->device || c->op->any_device || ctx->compile_only) return REAMS_OK;
    return refuse("mixed devices: %s is on %s, but the context is on %s", name, d->name, ctx->device->name);
}

static bool overlaps_an_input(const call *c, const view *output) {
    for (int k = 0; k < c->input_count; k++)
        if (may_overlap(c->input[k], output) && !(c->op->in_place >> k & 1 && same_view(c->input[k], output)))
            return true;
    return false;
}

static reams_status plan_destinations(const reams_context *ctx, const call *c, destination *all, int count) {
    for (destination *d = all; d < all + count; d++) {
        TRY(check_destination(d));
        for (const destination *earlier = all; earlier < d; earlier++) TRY(check_distinct(earlier, d));
        if (d->route == DIRECT || d->route == RESIZED)
            TRY(check_device(ctx, c, &(*d->handle)->view, d->name));
        if (d->route == DIRECT && overlaps_an_input(c, &(*d->handle)->view)) d->route = DETOUR;
        if (d->route == UNWANTED && (d->target == &c->info || c->op->needs_outputs)) d->route = INTERNAL;
    }
    return REAMS_OK;
}

static reams_status execute(const reams_context *ctx, call *c, destination *all, int count) {
    double began = seconds_now();
    for (int i = 0; i < count; i++) TRY(open_destination(ctx, &all[i]));
    if (count > 1 || all[0].route != UNWANTED) TRY(c->op->run(ctx, c));
    for (int i = 0; i < count; i++) TRY(deliver(ctx, &all[i]));
    if (!ctx->compile_only)
        log_event(&ctx->device->log, began, ctx->device->is_host ? "run" : "enqueue", c->op->about.name);
    if (all[count - 1].route != INTERNAL) return REAMS_OK;

    began = seconds_now();
    reams_status status = report_first_failure(ctx, c);
    if (!ctx->device->is_host && !ctx->compile_only)
        log_event(&ctx->device->log, began, "wait for", c->op->about.name);
    return status;
}

static reams_status execute_and_close(const reams_context *ctx, call *c, const destination *plan, int count) {
    destination all[MOST_DESTINATIONS];
    memcpy(all, plan, sizeof all);
    reams_status status = execute(ctx, c, all, count);
    for (int i = 0; i < count; i++) {
        close_destination(ctx, &all[i], ctx->compile_only ? REAMS_ERROR_ARGUMENT : status);
        all[i].target->storage = NULL;
    }
    return status;
}

/* An error half-way would ruin the caller's graph, so a rehearsal finds out first. */
static reams_status check_capture(const reams_context *ctx, call *c, const destination *plan, int count) {
    if (plan[count - 1].route == INTERNAL)
        return refuse("a call without `info` waits for the GPU, and cannot be captured in a CUDA graph");
    reams_context rehearsal = *ctx;
    rehearsal.compile_only = true;
    return execute_and_close(&rehearsal, c, plan, count);
}

static reams_status check_and_run(const reams_context *ctx, call *c, reams_tensor **const *outputs,
                                  reams_tensor **info) {
    const reams_operation *about = &c->op->about;
    for (int k = 0; k < c->input_count; k++) TRY(check_device(ctx, c, c->input[k], input_name(c, k)));
    TRY(c->op->infer(c));
    c->batch.dtype = REAMS_INT32; /* which makes it the form of `info` */

    destination plan[MOST_DESTINATIONS] = {{0}};
    int count = 0;
    for (; count < about->output_count; count++)
        plan[count] =
            (destination){about->outputs[count], outputs[count], &c->result[count], &c->output[count]};
    if (about->has_info) plan[count++] = (destination){"info", info, &c->batch, &c->info};
    if (info && !about->has_info) return refuse("it has no status, so `info` must be NULL");
    TRY(plan_destinations(ctx, c, plan, count));
    if (!ctx->compile_only && is_capturing(ctx)) TRY(check_capture(ctx, c, plan, count));
    return execute_and_close(ctx, c, plan, count);
}

reams_status run_call(const reams_context *ctx, call *c, reams_tensor **const *outputs, reams_tensor **info) {
    return blame(c->op->about.name, check_and_run(ctx, c, outputs, info));
}

static reams_status check_choice(const reams_parameter *parameter, double value) {
    int count = 0;
    while (parameter->choices[count]) count++;
    if (value >= 0 && value < count) return REAMS_OK;
    return refuse("%s must be from 0 (%s) to %d (%s), got %g", parameter->name, parameter->choices[0],
                  count - 1, parameter->choices[count - 1], value);
}

reams_status run_operation(const reams_context *ctx, const operation *op, const arguments *given) {
    call c = {.op = op, .input_count = op->about.input_count, .text = given->text, .whole = given->whole};
    if (!ctx) return null_handle(op->about.name);
    for (int k = 0; k < c.input_count; k++) {
        if (!given->input[k]) return null_handle(op->about.name);
        c.input[k] = &given->input[k]->view;
    }
    for (int i = 0; i < op->about.parameter_count; i++) {
        c.parameter[i] = given->parameter[i];
        if (op->about.parameters[i].kind == REAMS_CHOICE)
            TRY(blame(op->about.name, check_choice(&op->about.parameters[i], c.parameter[i])));
    }
    return run_call(ctx, &c, given->output, given->info);
}
