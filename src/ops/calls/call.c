/* What every call goes through: checks, outputs, the run, and the report. */
#include "ops/calls/call.h"

#include "core/overlap.h"
#include "graph/arguments.h"
#include "graph/run.h"
#include "graph/shapes.h"
#include "ops/calls/failure.h"
#include "ops/calls/outputs.h"

static reams_status check_device(const reams_context *ctx, const call *c, const view *v, const char *name) {
    const device *d = v->storage->device;
    if (d == ctx->device || c->op->any_device || ctx->tape) return REAMS_OK;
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
        if (d->route == UNWANTED && (d->form == &c->batch || c->op->needs_outputs)) d->route = INTERNAL;
    }
    return REAMS_OK;
}

static reams_status execute(const reams_context *ctx, call *c, destination *all, int count) {
    double began = seconds_now();
    for (int i = 0; i < count; i++) {
        TRY(open_destination(ctx, &all[i]));
        c->output[all[i].form == &c->batch ? INFO : i] = all[i].route == UNWANTED ? NULL : all[i].target;
    }
    c->waits = all[count - 1].route == INTERNAL;
    if (count > 1 || all[0].route != UNWANTED) TRY(run_checked_call(ctx, c));
    for (int i = 0; i < count; i++) TRY(deliver(ctx, &all[i]));
    if (!ctx->tape)
        log_event(&ctx->device->log, began, ctx->device->is_host ? "run" : "enqueue", c->op->about.name);
    if (!c->waits) return REAMS_OK;

    began = seconds_now();
    reams_status status = report_first_failure(ctx, c->op, c->output[INFO]);
    if (!ctx->device->is_host && !ctx->tape)
        log_event(&ctx->device->log, began, "wait for", c->op->about.name);
    return status;
}

typedef struct planned_call {
    call *call;
    const destination *plan;
    int count;
} planned_call;

static reams_status execute_and_close(const reams_context *ctx, void *argument) {
    const planned_call *p = argument;
    destination all[RESULTS] = {{0}};
    view targets[RESULTS];
    small_scratch rooms[RESULTS];
    for (int i = 0; i < p->count; i++)
        all[i] = p->plan[i], all[i].target = &targets[i], all[i].room = &rooms[i], targets[i].storage = NULL;
    reams_status status = execute(ctx, p->call, all, p->count);
    for (int i = 0; i < p->count; i++)
        close_destination(ctx, &all[i], ctx->tape ? REAMS_ERROR_ARGUMENT : status);
    return status;
}

static reams_status check_capture(const reams_context *ctx, planned_call *p) {
    if (p->plan[p->count - 1].route == INTERNAL)
        return refuse("a call without `info` waits for the GPU, and cannot be captured in a CUDA graph");
    return prepare_work(ctx, execute_and_close, p, true);
}

static reams_status check_and_run(const reams_context *ctx, call *c, reams_tensor **const *outputs,
                                  reams_tensor **info) {
    const reams_operation *about = &c->op->about;
    for (int k = 0; k < c->input_count; k++)
        TRY(check_device(ctx, c, c->input[k], rule_of_input(c->op, k)->name));
    TRY(check_call(c));

    destination plan[RESULTS] = {{0}};
    int count = 0;
    for (; count < about->output_count; count++)
        plan[count] = (destination){about->outputs[count], outputs[count], &c->result[count]};
    if (about->has_info) plan[count++] = (destination){"info", info, &c->batch};
    if (info && !about->has_info) return refuse("it has no status, so `info` must be NULL");
    TRY(plan_destinations(ctx, c, plan, count));
    planned_call planned = {c, plan, count};
    if (!ctx->tape && is_capturing(ctx)) TRY(check_capture(ctx, &planned));
    return execute_and_close(ctx, &planned);
}

reams_status run_call(const reams_context *ctx, call *c, reams_tensor **const *outputs, reams_tensor **info) {
    return blame(c->op->about.name, check_and_run(ctx, c, outputs, info));
}

reams_status run_operation(const reams_context *ctx, const operation *op, const arguments *given) {
    call c = {op, given->options, op->about.input_count};
    if (!ctx) return null_handle(op->about.name);
    for (int k = 0; k < c.input_count; k++) {
        if (!given->input[k]) return null_handle(op->about.name);
        c.input[k] = &given->input[k]->view;
    }
    TRY(blame(op->about.name, check_choices(op, c.options)));
    return run_call(ctx, &c, given->output, given->info);
}
