/* A scan whose steps the host takes, each by the plan of its step. */
#include "fusion/run/loop.h"

#include "core/cancel.h"
#include "core/views.h"
#include "core/work/tape.h"
#include "graph/elements.h"
#include "ops/calls/failure.h"

typedef struct loop {
    const reams_context *ctx;
    const scan *scan;
    plan_runner *run_step;
    const view **given, **results;  /* the node's; a result that is not wanted is NULL */
    const view **inputs, **outputs; /* of this step */
    view *entries;                  /* of the sequences, and then of the stacks */
    run_slot *own;                  /* for each of the step's outputs, and then for each carry again */
} loop;

static reams_status open_loop(const plan_run *r, const share *s, loop *l) {
    const node *y = s->group.nodes[0];
    const scan *o = l->scan;
    for (int k = 0; k < y->input_count; k++) TRY(read_slot(r, y->in[k], &l->given[k]));
    for (int k = 0; k < y->input_count; k++) l->inputs[k] = l->given[k];
    for (value *const *v = s->group.outputs; v < s->group.outputs + s->group.output_count; v++)
        TRY(open_slot(r, *v, true, &l->results[(*v)->index]));
    for (int k = 0; k < o->carries; k++) {
        TRY(give_scratch(l->ctx, form_of(y->in[k]), &l->own[k]));
        TRY(give_scratch(l->ctx, form_of(y->in[k]), &l->own[first_history(o) + k]));
    }
    for (int k = o->carries + o->stacks; k < first_history(o); k++) {
        if (!l->results[k]) continue;
        TRY(give_scratch(l->ctx, &l->results[k]->form, &l->own[k]));
        TRY(fill_view(l->ctx, l->results[k], 0));
        l->outputs[k] = &l->own[k].view;
    }
    return REAMS_OK;
}

static reams_status take_step(const plan_run *r, const plan *step, loop *l, int64_t turn) {
    const scan *o = l->scan;
    const int64_t t = o->reverse ? o->length - 1 - turn : turn;
    view *entry = l->entries;
    for (int k = 0; k < o->carries; k++) {
        l->outputs[k] = &l->own[turn % 2 * first_history(o) + k].view;
        const view *history = l->results[first_history(o) + k];
        if (history) *entry = view_select(*history, 0, t);
        if (history) TRY(copy_view(l->ctx, l->inputs[k], entry));
    }
    for (int k = o->carries; k < o->carries + o->sequences; k++)
        *entry = view_select(*l->given[k], 0, t), l->inputs[k] = entry++;
    for (int k = o->carries; k < o->carries + o->stacks; k++)
        if (l->results[k]) *entry = view_select(*l->results[k], 0, t), l->outputs[k] = entry++;

    TRY(l->run_step(l->ctx, step, &(plan_call){l->inputs, l->outputs, .launches = r->launches}));
    for (int k = o->carries + o->stacks; k < first_history(o); k++)
        if (l->results[k])
            TRY(map_view(l->ctx, l->results[k], &(mapping){MAP_ADD, l->results[k], l->outputs[k]}));
    for (int k = 0; k < o->carries; k++) l->inputs[k] = l->outputs[k];
    return check_cancelled(l->ctx);
}

/* It waits for the GPU. To look for a member that goes on is to look for a status that is not zero. */
static reams_status find_end(const loop *l, bool *has_ended) {
    failed_member found = {0};
    TRY(find_first_failure(l->ctx, l->inputs[0], true, &found));
    *has_ended = found.info == INFO_FINE;
    return REAMS_OK;
}

/* A tape learns all from the first step. */
static reams_status take_steps(const plan_run *r, const plan *step, loop *l) {
    const tape *t = l->ctx->tape;
    int64_t *launches = t ? r->launches : NULL;
    const int64_t length = l->scan->length, before = launches ? *launches + t->count : 0;
    bool has_ended = false;
    if (l->scan->stops && !r->launches && is_capturing(l->ctx))
        return refuse(
            "a loop that is too large for one kernel waits for the GPU to see whether it has ended, and "
            "cannot be captured in a CUDA graph");
    for (int64_t turn = 0; turn < (t ? smaller(length, 1) : length) && !has_ended; turn++) {
        TRY(take_step(r, step, l, turn));
        if (l->scan->stops) TRY(find_end(l, &has_ended));
    }
    if (launches && length) *launches += (length - 1) * (*launches + t->count - before);
    for (int k = 0; k < l->scan->carries; k++)
        if (l->results[k]) TRY(copy_view(l->ctx, l->inputs[k], l->results[k]));
    return REAMS_OK;
}

reams_status run_loop_stage(const plan_run *r, const stage *s, plan_runner *run_step) {
    const node *y = s->share->group.nodes[0];
    const scan *o = scan_of(y);
    graph g = {0};
    loop l = {r->ctx,
              o,
              run_step,
              NEW_IN(&g, const view *, y->input_count),
              NEW_IN(&g, const view *, y->result_count),
              NEW_IN(&g, const view *, y->input_count),
              NEW_IN(&g, const view *, y->result_count),
              NEW_IN(&g, view, o->sequences + o->stacks + 1),
              NEW_IN(&g, run_slot, y->result_count)};
    reams_status status = l.own ? open_loop(r, s->share, &l) : REAMS_ERROR_MEMORY;
    if (status == REAMS_OK) status = take_steps(r, s->step, &l);
    for (int k = 0; l.own && k < y->result_count; k++) free_slot(r->ctx, &l.own[k]);
    release_graph(&g);
    return status;
}
