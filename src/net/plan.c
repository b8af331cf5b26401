/* Planning is calling each step in a context that puts records on a tape instead of running them, and takes
 * scratch from a keeper. A temporary is scratch too, given back after its last use for a later step to have.
 */
#include "core/overlap.h"
#include "net/net.h"
#include "net/transpose.h"
#include "ops/outputs.h"
#include "runtime/context.h"

#include <stdlib.h>
#include <string.h>

typedef struct planner {
    const reams_context *ctx;
    reams_context taping;
    reams_net *net;
} planner;

/* ---- Names of the workspace ---- */

static void bind(net_value *v, const view *to) {
    storage *old = v->view.storage;
    v->view = *to, v->data = storage_retain(to->storage)->data;
    storage_release(old);
}

static reams_status check_residence(const planner *p, const net_value *v) {
    const device *d = v->view.storage->device;
    if (d == p->net->device) return REAMS_OK;
    return refuse("mixed devices: \"%s\" is on %s, but the net is on %s", v->slot->name, d->name,
                  p->net->device->name);
}

static reams_status find_input(const planner *p, net_value *v) {
    if (v->slot && !v->view.storage)
        return refuse("the workspace has no \"%s\", and no earlier step writes it", v->slot->name);
    v->used = true;
    return v->slot ? check_residence(p, v) : REAMS_OK;
}

/* Memory of its own for a name that is new, or empty, or that a net once gave another shape. */
static reams_status bind_afresh(const planner *p, net_value *v, const reams_form *form, bool keeps_tensor) {
    reams_tensor *made = NULL;
    TRY(reams_empty(p->ctx, form->dtype, form->ndim, form->shape, &made));
    bind(v, &made->view);
    v->arrival = keeps_tensor ? RESIZING : ADDING;
    reams_release(keeps_tensor ? made : v->tensor);
    if (!keeps_tensor) v->tensor = made;
    return REAMS_OK;
}

static reams_status place_output(const planner *p, net_value *v, const reams_form *form) {
    bool is_first_use = !v->used;
    v->used = true;
    if (!v->tensor) return bind_afresh(p, v, form, false);
    bool suits = same_form(&v->view.form, form) && v->view.storage->device == p->net->device;
    if (is_first_use && v->made_by_net && !suits) return bind_afresh(p, v, form, false);
    TRY(check_residence(p, v));
    reams_tensor given = {1, v->view}, *handle = &given;
    destination d = {v->slot->name, &handle, form};
    TRY(check_destination(&d));
    if (d.route != RESIZED) return REAMS_OK;
    if (is_first_use) return bind_afresh(p, v, form, true);
    return refuse("the output %s must have shape %s, but is already in use as %s", d.name,
                  shape_text(form).text, shape_text(&v->view.form).text);
}

void publish_outputs(reams_net *net) {
    for (net_value *v = net->values; v < net->values + net->value_count; v++) {
        if (v->arrival == ADDING) fill_slot(net->workspace, v->slot, v->tensor, true);
        if (v->arrival != RESIZING) continue;
        storage *old = v->tensor->view.storage;
        v->tensor->view = v->view, storage_retain(v->view.storage);
        storage_release(old);
    }
}

/* ---- Steps ---- */

/* Whether a step between this one and the last use of its result writes memory of `source`. */
static bool is_overwritten(const reams_net *net, const net_step *step, const view *source) {
    for (const net_step *later = step + 1; later < net->steps + step->result[0]->last_step; later++)
        for (net_value *const *v = later->result; v < later->result + STEP_RESULTS; v++)
            if (*v && (*v)->slot && (*v)->view.storage && may_overlap(&(*v)->view, source)) return true;
    return false;
}

static reams_status place_statuses(const planner *p, net_step *step, const reams_form *form) {
    reams_context host = host_context(p->ctx);
    TRY(view_new(&p->taping, form, SCRATCH, &step->statuses));
    return p->ctx->device->is_host ? REAMS_OK : view_new(&host, form, SCRATCH, &step->fetched_statuses);
}

static reams_status plan_step(const planner *p, net_step *step) {
    call given = {step->op, step->input_count, .text = step->text};
    memcpy(given.parameter, step->parameter, sizeof given.parameter);
    view inputs[REAMS_MAX_INPUTS]; /* copies, since an output of the same name may be bound afresh */
    for (int k = 0; k < step->input_count; k++) {
        TRY(find_input(p, step->input[k]));
        inputs[k] = step->input[k]->view, given.input[k] = &inputs[k];
    }
    call inferred = given;
    TRY(step->op->infer(&inferred));
    inferred.batch.dtype = REAMS_INT32;
    if (step->op == &transpose_operation && !step->result[0]->slot && !is_overwritten(p->net, step, inputs))
        return transposed_input(&given, &step->result[0]->view);

    reams_tensor results[STEP_RESULTS], *handles[STEP_RESULTS], **outputs[STEP_RESULTS] = {0};
    for (int k = 0; k < STEP_RESULTS; k++) {
        net_value *v = step->result[k];
        if (!v && !(k == STEP_INFO && step->reports_failure)) continue;
        const reams_form *form = k == STEP_INFO ? &inferred.batch : &inferred.result[k];
        TRY(!v        ? place_statuses(p, step, form)
            : v->slot ? place_output(p, v, form)
                      : view_new(&p->taping, form, SCRATCH, &v->view));
        if (v && !v->slot) v->owns_scratch = true;
        results[k].view = v ? v->view : step->statuses, handles[k] = &results[k], outputs[k] = &handles[k];
    }
    return run_call(&p->taping, &given, outputs, outputs[STEP_INFO]);
}

static void give_back_temporaries(const planner *p, int64_t step) {
    for (net_value *v = p->net->values; v < p->net->values + p->net->value_count; v++)
        if (v->owns_scratch && v->last_step <= step)
            view_free_scratch(&p->taping, &v->view), v->owns_scratch = false;
}

static reams_status plan_steps(const planner *p) {
    reams_net *net = p->net;
    reams_status status = REAMS_OK;
    for (int32_t i = 0; i < net->step_count && status == REAMS_OK; i++) {
        status = blame_step(net, &net->steps[i], plan_step(p, &net->steps[i]));
        net->steps[i].tape_end = net->tape.count;
        give_back_temporaries(p, status == REAMS_OK ? i : net->step_count);
    }
    return status;
}

/* ---- The whole ---- */

reams_status make_plan(const reams_context *ctx, reams_net *net) {
    forget_plan(net);
    planner p = {ctx, keeping_scratch(ctx, &net->temporaries), net};
    p.taping.compile_only = true, p.taping.tape = &net->tape;
    for (net_value *v = net->values; v < net->values + net->value_count; v++) {
        if (v->slot) v->tensor = slot_contents(net->workspace, v->slot, &v->made_by_net);
        if (v->tensor) bind(v, &v->tensor->view);
    }
    net->provider = ctx->provider;
    return plan_steps(&p);
}

void forget_plan(reams_net *net) {
    if (!net->steps || !net->values) return; /* memory ran out while it was made */
    reams_context keeping = {net->device, .keeper = &net->temporaries}, host = host_context(&keeping);
    host.keeper = NULL;
    forget_recording(net->device, &net->playing);
    for (net_step *step = net->steps; step < net->steps + net->step_count; step++)
        view_free_scratch(&keeping, &step->statuses), view_free_scratch(&host, &step->fetched_statuses);
    for (net_value *v = net->values; v < net->values + net->value_count; v++) {
        if (v->slot) storage_release(v->view.storage);
        reams_release(v->tensor);
        v->tensor = NULL, v->view.storage = NULL, v->used = false, v->arrival = STAYING;
    }
    free(net->uses);
    net->uses = NULL, net->tape.count = 0;
}

void release_plan(reams_net *net) {
    forget_plan(net);
    release_kept_scratch(&net->temporaries), release_kept_scratch(&net->scratch);
    free(net->tape.records);
    net->tape = (tape){0};
}
