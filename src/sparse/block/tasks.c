#include "sparse/block/tasks.h"

#include "core/work/routes.h"

static record record_of(reams_dtype dtype, const block_task *t) {
    return (record){OP_BLOCKS,
                    dtype,
                    .batch_dims = 1,
                    .count = t->count,
                    .batch = {t->count},
                    .parameter.blocks = {t->visit, t->shape, t->factor},
                    .operand = {[BLOCK_OUT] = {t->out, .row_stride = t->row_stride, t->col_stride},
                                [BLOCK_BASE] = {(void *)t->base},
                                [BLOCK_LEFT] = {(void *)t->left},
                                [BLOCK_RIGHT] = {(void *)t->right},
                                [BLOCK_INPUT] = {(void *)t->input},
                                [BLOCK_LIST] = {(void *)t->list}}};
}

reams_status run_task(const reams_context *ctx, reams_dtype dtype, const block_task *task) {
    const record r = record_of(dtype, task);
    return task->count ? run_record(ctx, &r) : REAMS_OK;
}

/* ---- Sums ---- */

/* A GPU needs many runs to keep it busy. On the CPU they need only bound the rounding error. */
enum { CPU_RUN = 256, SHORT_GPU_RUN = 16, LONG_GPU_RUN = 48, MANY_TERMS = 1 << 21, PARTIAL_RUN = 256 };

/* The runs of one level, and the sums that it leaves unfinished, which are the next one's. */
typedef struct level {
    term_run *runs, *unfinished;
    int64_t run_count, unfinished_count;
    int32_t length, next_partial;
} level;

static void cut_into_runs(level *l, term_run whole) {
    if (whole.count <= l->length) {
        l->runs[l->run_count++] = whole;
        return;
    }
    const int64_t pieces = divide_up(whole.count, l->length);
    l->unfinished[l->unfinished_count++] = (term_run){l->next_partial, (int)pieces, whole.target};
    for (int64_t k = 0; k < pieces; k++) {
        const int from = (int)(whole.count * k / pieces), to = (int)(whole.count * (k + 1) / pieces);
        l->runs[l->run_count++] = (term_run){whole.first + from, to - from, ~l->next_partial++};
    }
}

static reams_status open_level(const reams_context *ctx, holdings *h, int64_t sums, int64_t terms, level *l) {
    HOLD_ON_HOST(ctx, h, l->runs, sums + terms / l->length);
    HOLD_ON_HOST(ctx, h, l->unfinished, terms / l->length);
    return REAMS_OK;
}

static reams_status keep_level(const reams_context *ctx, holdings *h, const level *l, sum_plan *p) {
    p->run_count[p->levels] = l->run_count;
    return hold_on_device(ctx, h, l->runs, l->run_count * (int64_t)sizeof *l->runs, &p->runs[p->levels++]);
}

reams_status plan_sums(const reams_context *ctx, holdings *h, reams_dtype dtype, const sorted_terms *given,
                       sum_plan *p) {
    const int32_t *starts = given->starts;
    const int64_t terms = starts[given->targets];
    *p = (sum_plan){NULL, terms, given->blocks_in_term};
    TRY(hold_on_device(ctx, h, given->terms, terms * given->blocks_in_term * (int64_t)sizeof(block_term),
                       &p->terms));

    level l = {.length = ctx->device->is_host ? CPU_RUN : terms < MANY_TERMS ? SHORT_GPU_RUN : LONG_GPU_RUN};
    TRY(open_level(ctx, h, given->targets, terms, &l));
    for (int t = 0; t < given->targets; t++)
        cut_into_runs(&l, (term_run){starts[t], starts[t + 1] - starts[t], t});
    TRY(keep_level(ctx, h, &l, p));
    while (l.unfinished_count) {
        const level before = l;
        l = (level){.length = PARTIAL_RUN, before.next_partial};
        TRY(open_level(ctx, h, before.unfinished_count, before.run_count, &l));
        for (int64_t k = 0; k < before.unfinished_count; k++) cut_into_runs(&l, before.unfinished[k]);
        TRY(keep_level(ctx, h, &l, p));
    }
    return hold_vector(ctx, h, dtype, l.next_partial * given->widest, &p->partial);
}

reams_status sum_terms(const reams_context *ctx, const sum_plan *plan, const block_task *task) {
    const int size = task->shape.cols * (task->visit == BLOCK_PAIRS ? task->shape.right_cols : 1);
    record r = record_of(plan->partial.form.dtype, task);
    r.operand[BLOCK_LIST] = (stack){(void *)plan->terms, .rows = plan->term_count, plan->blocks_in_term};
    r.operand[BLOCK_PARTIAL].data = view_data(&plan->partial);
    for (int k = 0; k < plan->levels && plan->run_count[k]; k++) {
        if (k > 0) r.parameter.blocks = (block_parameters){BLOCK_MERGE, {.cols = size}};
        r.operand[BLOCK_RUNS].data = (void *)plan->runs[k];
        r.count = r.batch[0] = plan->run_count[k] * (k > 0 ? size : 1);
        TRY(run_record(ctx, &r));
    }
    return REAMS_OK;
}

/* ---- Sweeps ---- */

reams_status open_sweeper(const reams_context *ctx, holdings *h, sweeper *out) {
    TRY(hold_vector(ctx, h, REAMS_FLOAT64, MOST_SWEEP_PARTS, &out->parts));
    TRY(hold_vector(ctx, h, REAMS_FLOAT64, sizeof(sweep_state) / sizeof(double), &out->state));
    return REAMS_OK;
}

reams_status reset_sweeper(const reams_context *ctx, sweeper *s) {
    s->seen = (sweep_state){{0}};
    return backend_of(ctx)->upload(ctx, view_data(&s->state), &s->seen, sizeof s->seen);
}

reams_status run_sweep(const reams_context *ctx, const sweeper *s, const sweep_task *task) {
    const reams_form *form = &task->vectors[0]->form;
    record r =
        record_of(form->dtype, &(block_task){task->visit, .count = form_size(form), .factor = task->factor});
    for (int k = 0; k < COUNT_OF(task->vectors) && task->vectors[k]; k++)
        r.operand[k].data = view_data(task->vectors[k]);
    r.operand[SWEEP_STATE].data = view_data(&s->state), r.operand[SWEEP_PARTS].data = view_data(&s->parts);
    r.parameter.blocks.total = task->total;
    return run_record(ctx, &r);
}

reams_status look_at_sweeps(const reams_context *ctx, sweeper *s) {
    return backend_of(ctx)->download(ctx, &s->seen, view_data(&s->state), sizeof s->seen);
}
