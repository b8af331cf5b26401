#include "net/fused_steps.h"

#include "core/overlap.h"
#include "fusion/run/run.h"
#include "graph/elements.h"

#include <stdlib.h>

/* A name that is read and then written gets its result by way of scratch. */
typedef struct detour {
    view scratch;
    const view *home;
} detour;

typedef struct fused_steps {
    graph memory;
    plan *plan;
    const view **inputs, **outputs;
    int detour_count;
    detour *detours;
} fused_steps;

reams_status can_fuse_steps(const reams_net *net, bool *answer) {
    const net_value *const end = net->values + net->value_count;
    bool overlaps = false;
    for (const net_value *v = net->values; v < end; v++)
        for (const net_value *other = net->values; v->written && v->tensor && other < end && !overlaps;
             other++)
            if (other != v && other->tensor && may_overlap(&v->view, &other->view))
                TRY(find_overlap(&v->view, &other->view, &overlaps));
    *answer = !overlaps;
    return REAMS_OK;
}

/* The function of the graph, as it is gathered beside the views. */
typedef struct operands {
    int input_count, output_count;
    value **inputs, **outputs;
} operands;

static void add_output(fused_steps *f, operands *o, value *result, const view *place) {
    f->outputs[o->output_count] = place, o->outputs[o->output_count++] = result;
}

static reams_status add_name(const reams_context *ctx, fused_steps *f, operands *o, const net_value *v) {
    if (v->given) f->inputs[o->input_count] = &v->view, o->inputs[o->input_count++] = v->given;
    if (!v->written) return REAMS_OK;
    detour *d = v->given ? &f->detours[f->detour_count++] : NULL;
    add_output(f, o, v->held, d ? &d->scratch : &v->view);
    return d ? (d->home = &v->view, view_new(ctx, &v->view.form, SCRATCH, &d->scratch)) : REAMS_OK;
}

reams_status fuse_steps(const reams_context *ctx, reams_net *net, graph *g) {
    fused_steps *f = net->fused = host_zeros(sizeof *f);
    if (!f) return REAMS_ERROR_MEMORY;
    const int most = net->value_count + net->step_count;
    operands o = {0, 0, NEW_IN(g, value *, most), NEW_IN(g, value *, most)};
    procedure *whole = new_procedure(g);
    f->inputs = NEW_IN(&f->memory, const view *, most), f->outputs = NEW_IN(&f->memory, const view *, most);
    f->detours = NEW_IN(&f->memory, detour, most);
    if (!whole || !f->detours) return REAMS_ERROR_MEMORY;

    for (const net_value *v = net->values; v < net->values + net->value_count; v++)
        if (v->slot) TRY(add_name(ctx, f, &o, v));
    for (const net_step *step = net->steps; step < net->steps + net->step_count; step++)
        if (step->reports_failure) add_output(f, &o, step->last_node->out[INFO], &step->statuses);
    TRY(extract_function(whole, g, &(function){o.input_count, o.output_count, o.inputs, o.outputs},
                         DROP_REPORTS));
    return find_plan(whole, FUSED, true, &f->plan);
}

reams_status run_fused_steps(const reams_context *ctx, const reams_net *net) {
    const fused_steps *f = net->fused;
    TRY(run_plan(ctx, f->plan, &(plan_call){f->inputs, f->outputs}));
    for (const detour *d = f->detours; d < f->detours + f->detour_count; d++)
        TRY(copy_view(ctx, &d->scratch, d->home));
    return REAMS_OK;
}

void release_fused_steps(const reams_context *ctx, reams_net *net) {
    fused_steps *f = net->fused;
    if (!f) return;
    for (int k = 0; k < f->detour_count; k++) view_free_scratch(ctx, &f->detours[k].scratch);
    release_plan(f->plan), release_graph(&f->memory), free(f);
    net->fused = NULL;
}
