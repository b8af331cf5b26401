#include "fusion/run/run.h"

#include "fusion/run/fused.h"
#include "fusion/run/loop.h"
#include "graph/elements.h"
#include "graph/run.h"
#include "ops/formulas.h"

#include <stdlib.h>

/* ---- Stages that take whole views ---- */

typedef struct stage_views {
    const view **inputs, **outputs;
} stage_views;

static reams_status find_views(const plan_run *r, const share *s, graph *memory, stage_views *v) {
    *v = (stage_views){NEW_IN(memory, const view *, s->input_count),
                       NEW_IN(memory, const view *, s->group.output_count)};
    TRY(memory->status);
    for (int k = 0; k < s->input_count; k++) TRY(read_slot(r, s->inputs[k], &v->inputs[k]));
    for (int k = 0; k < s->group.output_count; k++)
        TRY(open_slot(r, s->group.outputs[k], true, &v->outputs[k]));
    return REAMS_OK;
}

/* A graph serves one run at a time, so each run has a copy. */
static reams_status run_nodes(const reams_context *ctx, const procedure *p, const stage_views *v, graph *g) {
    const function *f = &p->function;
    value **inputs = NEW_IN(g, value *, f->input_count);
    for (int k = 0; inputs && k < f->input_count; k++) inputs[k] = add_input(g, v->inputs[k]);
    value **outputs = inputs ? copy_function(g, &p->graph, f, inputs, DROP_REPORTS) : NULL;
    for (int k = 0; outputs && k < f->output_count; k++)
        if (v->outputs[k]) deliver_to(g, outputs[k], v->outputs[k]);
    const reams_status status = run_graph(ctx, g);
    return g->failed ? blame(g->failed->op->about.name, status) : status;
}

/* By its nodes, unless another plan is given. */
static reams_status run_on_views(const plan_run *r, const stage *s, const plan *instead) {
    graph g = {0};
    stage_views v;
    reams_status status = find_views(r, s->share, &g, &v);
    if (status == REAMS_OK)
        status = instead
                     ? run_plan(r->ctx, instead, &(plan_call){v.inputs, v.outputs, .launches = r->launches})
                     : run_nodes(r->ctx, s->procedure, &v, &g);
    release_graph(&g);
    return status;
}

/* Only a reshape can fail here, where the strides do not allow it. It then sees a copy. */
static reams_status run_view_stage(const plan_run *r, const node *y) {
    const view *given = NULL;
    run_slot *own = slot_for(r, y->out[0]);
    TRY(read_slot(r, y->in[0], &given));
    own->view = *given;
    if (y->op->view(y->options, &own->view) == REAMS_OK) return REAMS_OK;
    TRY(give_scratch(r->ctx, &given->form, own));
    TRY(copy_view(r->ctx, given, &own->view));
    return y->op->view(y->options, &own->view);
}

/* ---- The whole ---- */

static reams_status run_stage(const plan_run *r, const stage *s) {
    const way *w = NULL;
    switch (s->share->kind) {
    case PLAIN_STAGE: return run_on_views(r, s, NULL);
    case VIEW_STAGE: return run_view_stage(r, s->share->group.nodes[0]);
    case LOOP_STAGE: return run_loop_stage(r, s, run_plan);
    case FUSED_STAGE: TRY(find_way(r->ctx, s, &w));
    }
    return w->instead ? run_on_views(r, s, w->instead) : run_fused_stage(r, s, w->translation);
}

static void free_spent(const plan_run *r, int count, value *const *values, int now) {
    for (int k = 0; k < count; k++) {
        const value *v = values[k];
        if (plan_for(r, v)->last_stage > now) continue;
        free_slot(r->ctx, slot_for(r, v));
        if (plan_for(r, v)->is_view) free_spent(r, 1, v->maker->in, now);
    }
}

static void fill_slots(const plan_run *r, const plan_call *c) {
    const function *f = &r->plan->whole.function;
    for (run_slot *s = r->slots; s < r->slots + r->plan->slot_count; s++)
        s->view.storage = NULL, s->scratch.data = NULL, s->number = NULL;
    for (int k = 0; k < f->input_count; k++) {
        const int number = k - r->plan->input_count;
        if (number < 0)
            r->slots[k].view = *c->inputs[k];
        else
            r->slots[k].number = number < c->number_count
                                     ? &c->numbers[number]
                                     : &((const number_options *)f->inputs[k]->maker->options)->value;
    }
    for (int k = 0; k < f->output_count; k++)
        if (c->outputs[k]) slot_for(r, f->outputs[k])->view = *c->outputs[k];
}

reams_status run_plan(const reams_context *ctx, const plan *p, const plan_call *c) {
    run_slot few[24]; /* so that a small program allocates nothing */
    const plan_run r = {
        ctx, p, p->slot_count <= COUNT_OF(few) ? few : host_bytes(p->slot_count * (int64_t)sizeof *few),
        c->launches};
    if (!r.slots) return REAMS_ERROR_MEMORY;
    fill_slots(&r, c);
    reams_status status = REAMS_OK;
    for (int i = 0; i < p->stage_count && status == REAMS_OK; i++) {
        const share *s = p->stages[i].share;
        status = run_stage(&r, &p->stages[i]);
        free_spent(&r, s->input_count, s->inputs, i),
            free_spent(&r, s->group.output_count, s->group.outputs, i);
    }
    for (int k = 0; k < p->slot_count; k++) free_slot(ctx, &r.slots[k]);
    if (r.slots != few) free(r.slots);
    return status;
}
