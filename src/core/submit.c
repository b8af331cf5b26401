#include "core/submit.h"

#include "core/cancel.h"
#include "core/tape.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(RECORD_BATCH_DIMS >= REAMS_MAX_DIMS, "every axis may be a batch axis");

static _Thread_local const char *last_provider = "";

const char *reams_last_provider(void) { return last_provider; }

const char *swap_last_provider(const char *name) {
    const char *old = last_provider;
    last_provider = name;
    return old;
}

static const provider *choose_provider(const reams_context *ctx, const record *r) {
    const provider *chosen = NULL;
    fitness best = UNFIT;
    for (const provider *const *p = backend_of(ctx)->providers; *p && (best != BEST || ctx->provider); p++) {
        fitness fit = (*p)->fit(ctx, r);
        if (fit != UNFIT && ctx->provider && !strcmp(ctx->provider, (*p)->name)) return *p;
        if (fit > best) best = fit, chosen = *p;
    }
    return chosen;
}

reams_status run_record(const reams_context *ctx, const record *r) {
    TRY(check_cancelled(ctx));
    const provider *p = choose_provider(ctx, r);
    if (!p)
        return refuse("%lld x %lld is too large for every provider on %s", r->operand[0].rows,
                      r->operand[0].cols, ctx->device->name);
    reams_status status = p->run(ctx, r);
    last_provider = p->name;
    return status;
}

static bool is_wanted(const operand *o) { return o->view && o->view->storage; }

static void bind(const operand *o, const reams_form *batch, stack *s) {
    const view *v = o->view;
    int32_t own_batch = v->form.ndim - o->rank, missing = batch->ndim - own_batch;
    s->data = view_data(v), s->dtype = v->form.dtype;
    s->rows = s->cols = s->row_stride = s->col_stride = 1;
    if (o->rank > 0) s->rows = v->form.shape[own_batch], s->row_stride = v->strides[own_batch];
    if (o->rank > 1) s->cols = v->form.shape[own_batch + 1], s->col_stride = v->strides[own_batch + 1];
    for (int32_t i = 0; i < own_batch; i++)
        s->batch_stride[missing + i] = v->form.shape[i] == 1 ? 0 : v->strides[i];
}

static record record_of(const work *w) {
    record r = {.op = w->op, .dtype = w->dtype, .batch_dims = w->batch->ndim, .count = form_size(w->batch)};
    for (int i = 0; i < r.batch_dims; i++) r.batch[i] = w->batch->shape[i];
    memcpy(r.parameter, w->parameter, sizeof r.parameter);
    r.whole = w->whole;
    for (int k = 0; k < RECORD_OPERANDS; k++)
        if (is_wanted(&w->operand[k])) bind(&w->operand[k], w->batch, &r.operand[k]);
    return r;
}

static bool steps_as_one(const record *r, int outer, int inner) {
    for (const stack *s = r->operand; s < r->operand + RECORD_OPERANDS; s++)
        if (s->batch_stride[outer] != s->batch_stride[inner] * r->batch[inner]) return false;
    return true;
}

void merge_batch_axes(record *r) {
    int kept = 0;
    for (int axis = 0; axis < r->batch_dims; axis++) {
        if (r->batch[axis] == 1) continue;
        if (kept > 0 && steps_as_one(r, kept - 1, axis))
            r->batch[kept - 1] *= r->batch[axis];
        else
            r->batch[kept++] = r->batch[axis];
        for (stack *s = r->operand; s < r->operand + RECORD_OPERANDS; s++)
            s->batch_stride[kept - 1] = s->batch_stride[axis];
    }
    if (kept == 0) r->batch[kept++] = 1;
    r->batch_dims = kept;
}

static reams_status run_in_order(const reams_context *ctx, const work *w, const record *r) {
    if (ctx->tape) return tape_append(ctx->tape, r);
    storage_use uses[RECORD_OPERANDS];
    for (int k = 0; k < RECORD_OPERANDS; k++)
        uses[k] =
            (storage_use){w->operand[k].view ? w->operand[k].view->storage : NULL, w->operand[k].written};
    TRY(begin_use(ctx, uses, RECORD_OPERANDS));
    reams_status status = run_record(ctx, r);
    end_use(ctx, uses, RECORD_OPERANDS);
    return status;
}

reams_status submit(const reams_context *ctx, const work *w) {
    record r = record_of(w);
    if (r.count == 0) return REAMS_OK;
    merge_batch_axes(&r);
    return run_in_order(ctx, w, &r);
}

bool is_fused(const reams_context *ctx, const work *w) {
    record r = record_of(w);
    merge_batch_axes(&r);
    const provider *p = choose_provider(ctx, &r);
    return p && (ctx->provider ? !strcmp(ctx->provider, p->name) : p->fit(ctx, &r) == BEST);
}

static void swap_extents(index64 *list, int i) {
    index64 kept = list[i];
    list[i] = list[i - 1], list[i - 1] = kept;
}

static void sort_batch_axes(record *r, const stack *leader) {
    for (int axis = 1; axis < r->batch_dims; axis++)
        for (int i = axis; i > 0 && llabs(leader->batch_stride[i]) > llabs(leader->batch_stride[i - 1]);
             i--) {
            swap_extents(r->batch, i);
            for (stack *s = r->operand; s < r->operand + RECORD_OPERANDS; s++)
                swap_extents(s->batch_stride, i);
        }
}

/* Makes the last batch axis the rows or the columns of each member. */
static void absorb_batch_axis(record *r, bool as_rows) {
    int last = r->batch_dims - 1;
    for (stack *s = r->operand; s < r->operand + RECORD_OPERANDS; s++) {
        *(as_rows ? &s->rows : &s->cols) = r->batch[last];
        *(as_rows ? &s->row_stride : &s->col_stride) = s->batch_stride[last];
    }
    r->count /= r->batch[last];
    r->batch[last] = 1;
    if (last > 0) r->batch_dims--;
}

reams_status submit_elementwise(const reams_context *ctx, const work *w, int leader) {
    record r = record_of(w);
    if (r.count == 0) return REAMS_OK;
    sort_batch_axes(&r, &r.operand[leader]);
    merge_batch_axes(&r);
    absorb_batch_axis(&r, false);
    absorb_batch_axis(&r, true);
    return run_in_order(ctx, w, &r);
}
