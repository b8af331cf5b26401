/* Preparing a net, and running it. */
#include "core/overlap.h"
#include "graph/elements.h"
#include "net/fused_steps.h"
#include "ops/calls/failure.h"
#include "runtime/context.h"

static reams_status play(const reams_context *ctx, void *argument) {
    const reams_net *net = argument;
    if (net->fused) return run_fused_steps(ctx, net);
    int64_t at = 0;
    for (const net_step *step = net->steps; step < net->steps + net->step_count; step++)
        for (; at < step->tape_end; at++) TRY(blame_step(net, step, run_record(ctx, &net->tape.records[at])));
    return REAMS_OK;
}

/* ---- Preparing ---- */

static reams_status list_uses(reams_net *net) {
    int most = net->value_count + list_kept_scratch(&net->temporaries, NULL) +
               list_kept_scratch(&net->scratch, NULL);
    net->uses = host_zeros(most * (int64_t)sizeof *net->uses);
    if (!net->uses) return REAMS_ERROR_MEMORY;
    net->use_count = list_kept_scratch(&net->temporaries, net->uses);
    net->use_count += list_kept_scratch(&net->scratch, net->uses + net->use_count);
    for (const net_value *v = net->values; v < net->values + net->value_count; v++)
        if (v->slot) net->uses[net->use_count++] = (storage_use){v->view.storage, v->written};
    return REAMS_OK;
}

static reams_status check_steps_capturable(const reams_context *ctx, const reams_net *net) {
    int64_t at = 0;
    for (const net_step *step = net->steps; step < net->steps + net->step_count; step++)
        for (; at < step->tape_end; at++)
            TRY(blame_step(net, step, check_capturable(ctx, &net->tape.records[at])));
    return REAMS_OK;
}

static reams_status record_steps(const reams_context *ctx, reams_net *net) {
    reams_context keeping = keeping_scratch(ctx, &net->scratch);
    if (!net->fused) TRY(check_steps_capturable(ctx, net));
    TRY(net->fused ? prepare_work(&keeping, play, net, true) : prepare_tape(&keeping, &net->tape, true));
    net->playing.issue = play, net->playing.argument = net;
    return record_ahead(&keeping, &net->playing);
}

static reams_status get_ready(const reams_context *ctx, reams_net *net, bool to_repeat) {
    TRY(make_plan(ctx, net));
    if (to_repeat) TRY(record_steps(ctx, net));
    TRY(list_uses(net));
    publish_outputs(net);
    return REAMS_OK;
}

static reams_status check_device(const reams_context *ctx, const reams_net *net) {
    if (ctx->device == net->device) return REAMS_OK;
    return refuse("mixed devices: the net is on %s, but the context is on %s", net->device->name,
                  ctx->device->name);
}

static reams_status prepare(const reams_context *ctx, reams_net *net) {
    TRY(check_device(ctx, net));
    if (is_capturing(ctx)) return refuse("prepare the net before your capture of a CUDA graph begins");
    release_net_plan(net);
    net->changed = NULL;
    reams_status status = get_ready(ctx, net, true);
    if (status != REAMS_OK) release_net_plan(net);
    net->stale = net->prepared && status != REAMS_OK;
    net->prepared |= status == REAMS_OK;
    return status;
}

reams_status reams_net_prepare(const reams_context *ctx, reams_net *net) {
    return ctx && net ? blame("net_prepare", prepare(ctx, net)) : null_handle("net_prepare");
}

reams_status reams_net_fuse(reams_net *net) {
    if (!net) return null_handle("net_fuse");
    if (net->prepared) return refuse("net_fuse: the net is already prepared");
    net->wants_fusing = true;
    return REAMS_OK;
}

/* ---- Noticing changes ---- */

/* Returns whether any name has other memory than was planned, and notes if the net has gone stale. */
static bool has_moved(reams_net *net) {
    bool moved = false;
    lock_workspaces();
    for (const net_value *v = net->values; v < net->values + net->value_count && !net->stale; v++) {
        if (!v->slot) continue;
        const view *now = v->slot->tensor ? &v->slot->tensor->view : NULL;
        if (!now || !same_form(&now->form, &v->view.form))
            net->stale = true, net->changed = v->slot->name;
        else
            moved |=
                now->storage != v->view.storage || now->storage->data != v->data || !same_view(now, &v->view);
    }
    unlock_workspaces();
    return moved;
}

int32_t reams_net_is_stale(reams_net *net) {
    if (net && net->prepared) has_moved(net);
    return net && net->stale;
}

static reams_status follow_workspace(const reams_context *ctx, reams_net *net) {
    bool moved = has_moved(net);
    if (net->stale && !net->changed)
        return fail(REAMS_ERROR_STALE, "the net is stale, since its last preparation failed");
    if (net->stale)
        return fail(
            REAMS_ERROR_STALE,
            "the net is stale, since \"%s\" was removed or changed its type or shape; prepare it again",
            net->changed);
    if (!moved && net->provider == ctx->provider) return REAMS_OK;
    reams_status status = get_ready(ctx, net, true);
    if (status != REAMS_OK) net->stale = true;
    return status;
}

/* ---- Running ---- */

static reams_status report_failure(const reams_context *ctx, const net_step *step) {
    reams_context host = host_context(ctx);
    if (!step->fetched_statuses.storage) return report_first_failure(&host, step->op, &step->statuses);
    TRY(copy_view(ctx, &step->statuses, &step->fetched_statuses));
    return report_first_failure(&host, step->op, &step->fetched_statuses);
}

static reams_status run_plan(const reams_context *ctx, reams_net *net) {
    double began = seconds_now();
    reams_context keeping = keeping_scratch(ctx, &net->scratch);
    TRY(begin_use(ctx, net->uses, net->use_count));
    reams_status status = net->prepared ? replay(&keeping, &net->playing) : play(ctx, net);
    end_use(ctx, net->uses, net->use_count);
    log_event(&ctx->device->log, began, ctx->device->is_host ? "run" : "enqueue", "a net");
    for (const net_step *step = net->steps; step < net->steps + net->step_count && status == REAMS_OK; step++)
        if (step->reports_failure) status = blame_step(net, step, report_failure(ctx, step));
    return status;
}

static reams_status check_capture(const reams_net *net) {
    if (!net->prepared) return refuse("only a prepared net can be captured in a CUDA graph");
    for (const net_step *step = net->steps; step < net->steps + net->step_count; step++)
        if (step->reports_failure)
            return blame_step(
                net, step,
                refuse("a step without `info` waits for the GPU, and cannot be captured in a CUDA graph"));
    return REAMS_OK;
}

static reams_status run(const reams_context *ctx, reams_net *net) {
    TRY(check_device(ctx, net));
    if (is_capturing(ctx)) TRY(check_capture(net));
    reams_status status = net->prepared ? follow_workspace(ctx, net) : get_ready(ctx, net, false);
    if (status == REAMS_OK) status = run_plan(ctx, net);
    if (!net->prepared) release_net_plan(net);
    return status;
}

reams_status reams_net_run(const reams_context *ctx, reams_net *net) {
    return ctx && net ? blame("net_run", run(ctx, net)) : null_handle("net_run");
}
