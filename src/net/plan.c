/* Planning adds a node to a graph for each step, and runs that in a context that puts records on a tape and
 * takes scratch from a keeper. Temporaries are the graph's own values. A name of the workspace is memory
 * instead: each read of it is an input and each write a destination, so that names which overlap see each
 * other's writes. */
#include "core/overlap.h"
#include "graph/function.h"
#include "graph/run.h"
#include "net/fused_steps.h"
#include "ops/calls/outputs.h"
#include "ops/formulas.h"
#include "runtime/context.h"

#include <stdlib.h>

typedef struct planner {
    const reams_context *ctx;
    reams_context taping;
    reams_net *net;
    graph *graph;
    bool fuses; /* then every name is a value, and only the last that is written goes to memory */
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

static reams_status find_input(const planner *p, net_value *v, value **input) {
    if (v->held) return *input = v->held, REAMS_OK;
    if (!v->view.storage)
        return refuse("the workspace has no \"%s\", and no earlier step writes it", v->slot->name);
    v->used = true;
    if (p->fuses) v->held = v->given = add_placeholder(p->graph, &v->view.form);
    *input = p->fuses ? v->given : add_input(p->graph, &v->view);
    return check_residence(p, v);
}

/* Memory of its own for a name that is new, or empty, or that a net once gave another shape. */
static reams_status bind_afresh(const planner *p, net_value *v, const reams_form *form, bool keeps_tensor) {
    reams_tensor *made = NULL;
    TRY(tensor_new(p->ctx, form, &made));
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
        if (v->arrival == ADDING) fill_slot(v->slot, v->tensor, true);
        if (v->arrival != RESIZING) continue;
        storage *old = v->tensor->view.storage;
        v->tensor->view = v->view, storage_retain(v->view.storage);
        storage_release(old);
    }
}

/* ---- Steps ---- */

/* The memory of the workspace that a value is, or is a view of; or NULL. */
static const view *named_memory(const value *v) {
    while (v->maker && v->maker->op->view) v = v->maker->in[0];
    return v->maker ? NULL : &v->view;
}

/* Whether a step between this one and the last use of its result writes memory of `source`. */
static bool is_overwritten(const reams_net *net, const net_step *step, const view *source) {
    for (const net_step *later = step + 1; source && later < net->steps + step->result[0]->last_step; later++)
        for (net_value *const *v = later->result; v < later->result + RESULTS; v++)
            if (*v && (*v)->slot && (*v)->view.storage && may_overlap(&(*v)->view, source)) return true;
    return false;
}

static bool spoils_an_input(const node *y, const view *output) {
    for (int k = 0; k < y->input_count; k++) {
        const view *input = named_memory(y->in[k]);
        const bool is_in_place = y->op->in_place >> k & 1 && !y->in[k]->maker && same_view(input, output);
        if (input && may_overlap(input, output) && !is_in_place) return true;
    }
    return false;
}

static reams_status check_outputs_differ(const net_step *step, int k) {
    const net_value *own = step->result[k];
    bool overlaps = false;
    for (net_value *const *v = step->result; v < step->result + k; v++) {
        if (*v && (*v)->slot) TRY(find_overlap(&(*v)->view, &own->view, &overlaps));
        if (overlaps) return refuse("the outputs %s and %s overlap", (*v)->slot->name, own->slot->name);
    }
    return REAMS_OK;
}

static reams_status plan_result(const planner *p, const net_step *step, const node *y, int k) {
    net_value *v = step->result[k];
    value *result = y->out[k];
    if (!v->slot) return v->held = result, REAMS_OK;
    TRY(place_output(p, v, form_of(result)));
    if (p->fuses) return v->held = result, REAMS_OK;
    TRY(check_outputs_differ(step, k));
    deliver_to(p->graph, spoils_an_input(y, &v->view) ? copy(p->graph, result) : result, &v->view);
    return REAMS_OK;
}

static reams_status keep_statuses(const planner *p, net_step *step, value *info) {
    reams_context host = host_context(p->ctx);
    TRY(view_new(&p->taping, form_of(info), SCRATCH, &step->statuses));
    if (!p->fuses) deliver_to(p->graph, info, &step->statuses);
    return p->ctx->device->is_host ? REAMS_OK
                                   : view_new(&host, form_of(info), SCRATCH, &step->fetched_statuses);
}

static reams_status plan_step(const planner *p, net_step *step) {
    graph *g = p->graph;
    value *inputs[REAMS_MAX_INPUTS];
    for (int k = 0; k < step->input_count; k++) TRY(find_input(p, step->input[k], &inputs[k]));
    const node *y = add_node(g, step->op, &step->options, step->input_count, inputs);
    TRY(g->status);
    if (!p->fuses && step->op->view &&
        (step->result[0]->slot || is_overwritten(p->net, step, named_memory(y->out[0])))) {
        y = copy(g, y->out[0])->maker;
        TRY(g->status);
    }
    for (int k = 0; k < RESULTS; k++)
        if (step->result[k]) TRY(plan_result(p, step, y, k));
    if (step->reports_failure) TRY(keep_statuses(p, step, y->out[INFO]));
    step->last_node = g->last;
    return g->status;
}

static reams_status plan_steps(const planner *p) {
    reams_net *net = p->net;
    net_step *const end = net->steps + net->step_count;
    for (net_step *step = net->steps; step < end; step++) TRY(blame_step(net, step, plan_step(p, step)));
    if (p->fuses) return fuse_steps(&p->taping, net, p->graph);
    const reams_status status = run_graph(&p->taping, p->graph);
    for (net_step *step = net->steps; step < end; step++) {
        if (status != REAMS_OK && p->graph->failed->number <= step->last_node->number)
            return blame_step(net, step, status);
        step->tape_end = step->last_node->tape_end;
    }
    return status;
}

/* ---- The whole ---- */

reams_status make_plan(const reams_context *ctx, reams_net *net) {
    forget_plan(net);
    graph g = {0};
    planner p = {ctx, keeping_scratch(ctx, &net->temporaries), net, &g};
    p.taping.tape = &net->tape;
    for (net_value *v = net->values; v < net->values + net->value_count; v++) {
        if (v->slot) v->tensor = slot_contents(v->slot, &v->made_by_net);
        if (v->tensor) bind(v, &v->tensor->view);
    }
    net->provider = ctx->provider;
    reams_status status = net->wants_fusing ? can_fuse_steps(net, &p.fuses) : REAMS_OK;
    if (status == REAMS_OK) status = plan_steps(&p);
    release_graph(&g);
    return status;
}

void forget_plan(reams_net *net) {
    if (!net->steps || !net->values) return; /* memory ran out while it was made */
    reams_context keeping = {net->device, .keeper = &net->temporaries}, host = host_context(&keeping);
    host.keeper = NULL;
    forget_recording(net->device, &net->playing);
    release_fused_steps(&keeping, net);
    for (net_step *step = net->steps; step < net->steps + net->step_count; step++)
        view_free_scratch(&keeping, &step->statuses), view_free_scratch(&host, &step->fetched_statuses);
    for (net_value *v = net->values; v < net->values + net->value_count; v++) {
        if (v->slot) storage_release(v->view.storage);
        reams_release(v->tensor);
        v->tensor = NULL, v->view.storage = NULL, v->used = false, v->arrival = STAYING;
        v->held = v->given = NULL;
    }
    free(net->uses);
    net->uses = NULL, net->tape.count = 0;
}

void release_net_plan(reams_net *net) {
    forget_plan(net);
    release_kept_scratch(&net->temporaries), release_kept_scratch(&net->scratch);
    release_tape(&net->tape);
    net->tape = (tape){0};
}
