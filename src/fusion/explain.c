#include "fusion/explain.h"

/* Masks, statuses and the inner steps of derivatives would only crowd the list. */
static bool is_worth_naming(const node *y) {
    if (scan_of(y)) return true;
    return y->op->summary && !y->op->view && y->input_count > 0 && !is_integer(dtype_of(y->first_result));
}

/* Each operation once, with how often it comes; if none is worth naming, the last. */
static void list_operations(const graph *g, FILE *text) {
    const char *comma = "";
    for (const node *y = g->first; y; y = y->next) {
        int count = 0;
        const node *x = g->first;
        while (x != y && (x->op != y->op || !is_worth_naming(x))) x = x->next;
        if (is_worth_naming(y) ? x != y && !scan_of(y) : y != g->last || *comma) continue;
        for (; x; x = x->next) count += x->op == y->op && is_worth_naming(x);
        fprintf(text, count > 1 && !scan_of(y) ? "%s%s x %d" : "%s%s", comma, y->op->about.name, count);
        comma = ", ";
        if (!scan_of(y)) continue;
        fprintf(text, " of %s%lld steps (", scan_of(y)->stops ? "up to " : "", (long long)scan_of(y)->length);
        list_operations(&scan_of(y)->step->graph, text);
        fputc(')', text);
    }
}

static reams_status explain_at(const reams_context *ctx, const plan *p, int indent, FILE *text);

static reams_status explain_fused(const reams_context *ctx, const stage *s, int indent, FILE *text) {
    const way *w = NULL;
    TRY(find_way(ctx, s, &w));
    if (w->instead) {
        fprintf(text, "not fused as one, since %s:\n", w->refusal);
        return explain_at(ctx, w->instead, indent + 2, text);
    }
    const routine *r = &s->lowered.routine;
    int64_t batch[MOST_BATCH_AXES] = {0};
    for (int k = 0; k < r->batch_axes; k++) batch[k] = s->lowered.words[EXTENT_WORDS + k];
    fprintf(text, "fused, %s, over a batch of %s: ", w->translation->manner,
            tuple_text(r->batch_axes, batch).text);
    list_operations(&s->procedure->graph, text);
    for (int k = 0; k < r->port_count; k++)
        if (s->lowered.bindings[k].summed)
            fprintf(text, "\n%*s  then a sum over the batch, of shape %s", indent, "",
                    shape_text(form_of(s->lowered.bindings[k].value)).text);
    fputc('\n', text);
    return REAMS_OK;
}

static reams_status explain_stage(const reams_context *ctx, const stage *s, int indent, FILE *text) {
    const share *own = s->share;
    const node *y = own->group.nodes[own->group.node_count - 1];
    const char *since = own->refusal ? ", since " : "", *refusal = own->refusal ? own->refusal : "";
    if (own->kind == VIEW_STAGE && !own->refusal) return REAMS_OK;
    fprintf(text, "%*s", indent, "");
    if (own->kind == FUSED_STAGE) return explain_fused(ctx, s, indent, text);
    if (own->kind == LOOP_STAGE) {
        fprintf(text, "a scan whose %lld steps the host takes%s%s:\n", (long long)scan_of(y)->length, since,
                refusal);
        return explain_at(ctx, s->step, indent + 2, text);
    }
    if (own->refusal) {
        fprintf(text, "not fused: %s", y->op->about.name);
        if (y->input_count) fprintf(text, " of shape %s", shape_text(form_of(y->in[0])).text);
        fprintf(text, "%s%s\n", since, refusal);
    } else {
        fputs("by ordinary calls: ", text), list_operations(&s->procedure->graph, text), fputc('\n', text);
    }
    return REAMS_OK;
}

static reams_status explain_at(const reams_context *ctx, const plan *p, int indent, FILE *text) {
    for (const stage *s = p->stages; s < p->stages + p->stage_count; s++)
        TRY(explain_stage(ctx, s, indent, text));
    return REAMS_OK;
}

reams_status explain_plan(const reams_context *ctx, const plan *p, FILE *text) {
    return explain_at(ctx, p, 0, text);
}
