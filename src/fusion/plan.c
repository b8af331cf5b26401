#include "fusion/plan.h"

#include "fusion/rewrite.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- Stages ---- */

static const procedure *copy_share(graph *owner, const share *s, value **twins) {
    procedure *p = new_procedure(owner);
    if (!p) return NULL;
    graph *g = &p->graph;
    value **inputs = NEW_IN(g, value *, s->input_count),
          **outputs = NEW_IN(g, value *, s->group.output_count);
    for (int k = 0; outputs && k < s->input_count; k++)
        twins[s->inputs[k]->number] = inputs[k] = add_placeholder(g, form_of(s->inputs[k]));
    for (int i = 0; g->status == REAMS_OK && i < s->group.node_count; i++)
        copy_node(g, s->group.nodes[i], twins);
    for (int k = 0; outputs && k < s->group.output_count; k++)
        outputs[k] = twins[s->group.outputs[k]->number];
    p->function = (function){s->input_count, s->group.output_count, inputs, outputs};

    for (int k = 0; k < s->input_count; k++) twins[s->inputs[k]->number] = NULL;
    for (const node *const *y = s->group.nodes; y < s->group.nodes + s->group.node_count; y++)
        for (int k = 0; k < (*y)->result_count; k++)
            if ((*y)->results[k]) twins[(*y)->results[k]->number] = NULL;
    fail_graph(owner, g->status);
    return p;
}

static reams_status make_stage(plan *p, const axes *a, fusing level, value **twins, stage *s) {
    graph *g = &p->whole.graph;
    const stage_kind kind = s->share->kind;
    if (kind == LOOP_STAGE)
        return new_plan(scan_of(s->share->group.nodes[0])->step, level == UNFUSED ? UNFUSED : FUSED, true,
                        &s->step);
    if (kind != VIEW_STAGE) s->procedure = copy_share(g, s->share, twins);
    if (kind != FUSED_STAGE || g->status != REAMS_OK) return g->status;
    const reams_status status = lower_group(g, a, &s->share->group, &s->lowered);
    if (status == REAMS_OK || status == REAMS_ERROR_MEMORY) return status;
    s->refusal = strdup(reams_last_error());
    return s->refusal ? REAMS_OK : REAMS_ERROR_MEMORY;
}

/* ---- Slots ---- */

static void assign_slots(plan *p) {
    graph *g = &p->whole.graph;
    const function *f = &p->whole.function;
    p->slot_of = NEW_IN(g, int, g->value_count);
    if (!p->slot_of) return;
    for (int k = 0; k < f->input_count; k++) p->slot_of[f->inputs[k]->number] = p->slot_count++;
    for (const stage *s = p->stages; s < p->stages + p->stage_count; s++)
        for (int k = 0; k < s->share->group.output_count; k++)
            p->slot_of[s->share->group.outputs[k]->number] = p->slot_count++;
    for (stage *s = p->stages; s < p->stages + p->stage_count; s++)
        for (int k = 0; k < s->lowered.routine.port_count && !s->sums_slot; k++)
            if (s->lowered.routine.ports[k].role == TOTAL_PORT) s->sums_slot = p->slot_count++;
    p->slots = NEW_IN(g, slot_plan, p->slot_count);
}

static void find_readers(plan *p) {
    for (int k = 0; k < p->slot_count; k++) p->slots[k] = (slot_plan){-1, .is_for_routines = true};
    for (int i = p->stage_count - 1; i >= 0; i--) {
        const share *s = p->stages[i].share;
        slot_plan own = {i, &p->stages[i], false, s->kind == FUSED_STAGE}, *use = &own;
        if (s->kind == VIEW_STAGE)
            use = &p->slots[p->slot_of[s->group.outputs[0]->number]], use->is_view = true;
        for (int k = 0; k < s->input_count; k++) {
            slot_plan *read = &p->slots[p->slot_of[s->inputs[k]->number]];
            *read = (slot_plan){(int)larger(read->last_stage, use->last_stage), use->reader, false,
                                read->is_for_routines && use->is_for_routines};
        }
    }
}

/* ---- Plans ---- */

static int64_t count_nodes(const graph *g) {
    int64_t count = 0;
    for (const node *y = g->first; y; y = y->next)
        count += 1 + (scan_of(y) ? count_nodes(&scan_of(y)->step->graph) : 0);
    return count;
}

static reams_status make_plan(plan *p, const procedure *source, fusing level, bool raises) {
    graph *g = &p->whole.graph;
    p->input_count = source->function.input_count, p->output_count = source->function.output_count;
    TRY(rewrite(&p->whole, source, raises, level != UNFUSED, &p->checks));
    const axes *a = level == UNFUSED ? NULL : find_batch_axes(g);
    int count = 0;
    const share *shares = g->status == REAMS_OK ? share_out_nodes(&p->whole, a, level, &count) : NULL;
    p->stages = NEW_IN(g, stage, count);
    value **twins = NEW_IN(g, value *, g->value_count);
    if (!shares || !p->stages || !twins) return g->status;
    while (p->stage_count < count) {
        stage *s = &p->stages[p->stage_count];
        s->share = &shares[p->stage_count++];
        TRY(make_stage(p, a, level, twins, s));
    }
    assign_slots(p);
    if (p->slots) find_readers(p);
    return g->status;
}

reams_status new_plan(const procedure *source, fusing level, bool raises, plan **out) {
    const int64_t nodes = level == UNFUSED ? 0 : count_nodes(&source->graph);
    if (nodes > MOST_FUSED_NODES)
        return refuse("a fused program may have %d operations, and this has %lld; write its loops with scan",
                      MOST_FUSED_NODES, (long long)nodes);
    plan *p = host_zeros(sizeof *p);
    if (!p) return REAMS_ERROR_MEMORY;
    p->references = 1;
    const reams_status status = make_plan(p, source, level, raises);
    if (status == REAMS_OK) return *out = p, REAMS_OK;
    release_plan(p);
    return status;
}

static void release_way(way *w) {
    if (w->translation) w->translation->release(w->translation);
    release_plan(w->instead);
    free(w);
}

void release_plan(plan *p) {
    if (!p || atomic_fetch_sub(&p->references, 1) > 1) return;
    for (stage *s = p->stages; p->stage_count && s < p->stages + p->stage_count; s++) {
        for (way *w = s->ways, *next = NULL; w; w = next) next = w->next, release_way(w);
        release_lowered(&s->lowered), release_plan(s->step), free(s->refusal);
    }
    release_graph(&p->whole.graph);
    free(p);
}

/* ---- Ways ---- */

/* Without its scans, the rest may still be fused, and so may each step. */
static reams_status make_way(const reams_context *ctx, const stage *s, way *w) {
    const reams_status status = s->refusal
                                    ? REAMS_ERROR_UNAVAILABLE
                                    : backend_of(ctx)->translate(ctx, &s->lowered.routine, &w->translation);
    if (status != REAMS_ERROR_UNAVAILABLE) return status;
    snprintf(w->refusal, sizeof w->refusal, "%s", s->refusal ? s->refusal : reams_last_error());
    bool has_scans = false;
    for (const node *y = s->procedure->graph.first; y; y = y->next) has_scans |= scan_of(y) != NULL;
    return new_plan(s->procedure, has_scans ? FUSED_BUT_SCANS : UNFUSED, true, &w->instead);
}

/* Ways are only ever added, so this takes no lock. Threads that race may each add one. */
reams_status find_way(const reams_context *ctx, const stage *s, const way **out) {
    const int32_t ordinal = ctx->device->is_host ? -1 : ctx->device->ordinal;
    for (*out = s->ways; *out; *out = (*out)->next)
        if ((*out)->ordinal == ordinal && (*out)->provider == ctx->provider) return REAMS_OK;
    way *w = host_zeros(sizeof *w), *_Atomic *list = (way * _Atomic *)&s->ways;
    if (!w) return REAMS_ERROR_MEMORY;
    w->ordinal = ordinal, w->provider = ctx->provider;
    const reams_status status = make_way(ctx, s, w);
    if (status != REAMS_OK) return release_way(w), status;
    for (w->next = *list; !atomic_compare_exchange_weak(list, &w->next, w);) continue;
    *out = w;
    return REAMS_OK;
}
