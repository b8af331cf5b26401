#include "core/work/submit.h"

#include <stdlib.h>

_Static_assert(RECORD_BATCH_DIMS >= REAMS_MAX_DIMS, "every axis may be a batch axis");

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
    r.parameter = w->parameter;
    for (int k = 0; k < RECORD_OPERANDS; k++)
        if (is_wanted(&w->operand[k]))
            bind(&w->operand[k], w->batch, &r.operand[k]), r.written |= w->operand[k].written << k;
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

static reams_status run_in_order(const reams_context *ctx, const work *w, const route *way, const record *r) {
    if (ctx->device->is_host) return run_route(ctx, way, r);
    storage_use uses[RECORD_OPERANDS];
    int count = 0;
    for (const operand *o = w->operand; o < w->operand + RECORD_OPERANDS; o++)
        if (is_wanted(o)) uses[count++] = (storage_use){o->view->storage, o->written};
    TRY(begin_use(ctx, uses, count));
    reams_status status = run_route(ctx, way, r);
    end_use(ctx, uses, count);
    return status;
}

static reams_status choose_and_run(const reams_context *ctx, const work *w, const record *r) {
    const route *way = NULL;
    TRY(require_route(ctx, r, false, &way));
    return run_in_order(ctx, w, way, r);
}

reams_status submit(const reams_context *ctx, const work *w) {
    record r = record_of(w);
    if (r.count == 0) return REAMS_OK;
    merge_batch_axes(&r);
    return choose_and_run(ctx, w, &r);
}

reams_status try_submit(const reams_context *ctx, const work *w, bool *taken) {
    record r = record_of(w);
    *taken = true;
    if (r.count == 0) return REAMS_OK;
    merge_batch_axes(&r);
    const route *way = choose_route(ctx, &r, false);
    *taken = way != NULL;
    return way ? run_in_order(ctx, w, way, &r) : REAMS_OK;
}

bool has_route(const reams_context *ctx, const work *w) {
    if (!backend_of(ctx)->routes[w->op][0]) return false;
    const record r = record_of(w);
    return choose_route(ctx, &r, false) != NULL;
}

int64_t leaf_rows_for(const reams_context *ctx, const work *w) {
    enum { LEAST_ROWS = 1024 };
    const reams_form *a = &w->operand[0].view->form;
    if (a->shape[a->ndim - 2] < LEAST_ROWS || a->ndim == REAMS_MAX_DIMS) return 0;
    if (ctx->provider || !backend_of(ctx)->leaf_rows) return 0;
    const record r = record_of(w);
    return backend_of(ctx)->leaf_rows(&r);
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
    return choose_and_run(ctx, w, &r);
}
