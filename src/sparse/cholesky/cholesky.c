#include "sparse/cholesky/cholesky.h"

#include "core/cancel.h"
#include "cpu/routes.h"
#include "cpu/runtime/buffers.h"
#include "runtime/context.h"
#include "sparse/cholesky/panel_code.h"

#include <inttypes.h>
#include <string.h>

static const double FLOPS_A_NANOSECOND = 20;

struct sparse_cholesky {
    reams_dtype dtype;
    const panel_code *code;
    elimination order;
    factor_shape shape;

    /* From the first factorisation. */
    schedule plan;
    array_pile lists;
    void *l;
    bool is_factored;
};

/* ---- Analysis ---- */

extern const panel_code panels_baseline_0, panels_baseline_1, panels_avx2_0, panels_avx2_1, panels_avx512_0,
    panels_avx512_1;

static const panel_code *code_for(const reams_context *ctx, reams_dtype dtype) {
    static const struct {
        const char *provider;
        const panel_code *code[2];
    } sets[] = {
#ifdef __x86_64__
        {"avx512", {&panels_avx512_0, &panels_avx512_1}},
        {"avx2", {&panels_avx2_0, &panels_avx2_1}},
#endif
        {"baseline", {&panels_baseline_0, &panels_baseline_1}}};
    const panel_code *best = NULL;
    for (int k = 0; k < COUNT_OF(sets); k++) {
        if (ctx->provider && !strcmp(ctx->provider, sets[k].provider)) return sets[k].code[dtype];
        if (!strcmp(best_lanes(), sets[k].provider)) best = sets[k].code[dtype];
    }
    return best;
}

static reams_status check_pattern(const block_pattern *a) {
    int64_t order = 0;
    for (int32_t run = 0; run < a->count; run++) order += a->sizes[run];
    if (order > INT32_MAX / 2 || a->blocks > INT32_MAX / 2)
        return refuse("a sparse Cholesky takes up to 2^30 rows and blocks, got %" PRId64 " and %" PRId64,
                      order, a->blocks);
    for (int64_t k = 0; k < a->blocks; k++)
        if (smaller(a->rows[k], a->cols[k]) < 0 || larger(a->rows[k], a->cols[k]) >= a->count)
            return refuse("block %" PRId64 " lies outside the matrix", k);
    return REAMS_OK;
}

static int64_t factor_bytes(const sparse_cholesky *c) {
    return c->shape.cost.entries * reams_dtype_size(c->dtype);
}

reams_status cholesky_analyse(const reams_context *ctx, const block_pattern *pattern, reams_dtype dtype,
                              sparse_cholesky **out) {
    if (dtype != REAMS_FLOAT32 && dtype != REAMS_FLOAT64) return refuse("a sparse Cholesky must be real");
    TRY(check_pattern(pattern));
    TRY(check_cancelled(ctx));
    sparse_cholesky *c = host_zeros(sizeof *c);
    if (!c) return REAMS_ERROR_MEMORY;
    c->dtype = dtype, c->code = code_for(ctx, dtype);
    reams_status status = plan_elimination(pattern, &c->order);
    if (status == REAMS_OK) status = cut_into_panels(pattern, &c->order, c->code->lanes, &c->shape);
    if (status != REAMS_OK) return cholesky_free(c), status;
    /* A row of a panel has its number, and at most one update begins there. */
    c->shape.cost.bytes = factor_bytes(c) + c->shape.all_rows * (int64_t)(sizeof(int32_t) + sizeof(update));
    *out = c;
    return REAMS_OK;
}

cholesky_cost cholesky_cost_of(const sparse_cholesky *c) { return c->shape.cost; }

void cholesky_free(sparse_cholesky *c) {
    if (!c) return;
    if (c->l) buffer_give_back(c->l, factor_bytes(c));
    free_pile(&c->order.memory), free_pile(&c->shape.memory), free_pile(&c->lists), free(c);
}

/* ---- Factoring ---- */

/* A job's items are given its record, so what they share begins with one. */
typedef struct shared_work {
    record base;
    const sparse_cholesky *c;
    factorisation f;
    const int64_t *step_starts; /* of a stage's tasks */
    atomic_int *first_bad;
    void *x;
    int64_t sides;
} shared_work;

static reams_status make_room(sparse_cholesky *c) {
    void *l = buffer_take(factor_bytes(c));
    if (!l) return REAMS_ERROR_MEMORY;
    reams_status status = list_rows(&c->order, &c->shape, &c->lists);
    if (status == REAMS_OK) status = make_schedule(&c->shape, &c->plan, &c->lists);
    if (status == REAMS_OK)
        c->l = l, free_pile(&c->order.memory);
    else
        buffer_give_back(l, factor_bytes(c)), free_pile(&c->lists);
    return status;
}

static void run_tasks(const record *r, int64_t first, int64_t end, void *scratch) {
    const shared_work *w = (const shared_work *)r;
    const int64_t from = w->step_starts[first], count = w->step_starts[end] - from;
    const int bad = w->c->code->run_steps(&w->f, w->c->plan.steps + from, count, scratch);
    for (int seen = *w->first_bad; bad < seen && !atomic_compare_exchange_weak(w->first_bad, &seen, bad);)
        continue;
}

reams_status cholesky_factor(const reams_context *ctx, sparse_cholesky *c, const void *values,
                             const void *shift, int64_t *bad_row) {
    c->is_factored = false;
    if (!c->l) TRY(make_room(c));
    const reams_context host = host_context(ctx);
    const int64_t order = c->shape.cost.order, *tasks = c->plan.task_starts;
    atomic_int first_bad = (int)order;
    shared_work w = {.c = c, .f = {&c->shape, c->l, values, shift}, .first_bad = &first_bad};
    for (int32_t k = 0; k < c->plan.stage_count && first_bad == order; k++) {
        const int64_t count = tasks[k + 1] - tasks[k];
        const job j = {count, 1, c->plan.stages[k].flops / FLOPS_A_NANOSECOND / (double)count,
                       c->code->step_bytes + order * (int64_t)sizeof(int32_t), run_tasks};
        w.step_starts = c->plan.step_starts + tasks[k];
        TRY(check_cancelled(&host));
        TRY(run_job(&host, &w.base, &j, c->plan.stages[k].calls_blas));
    }
    c->is_factored = first_bad == order;
    *bad_row = c->is_factored ? -1 : c->shape.row_in_a[first_bad];
    return REAMS_OK;
}

/* ---- Using the factor ---- */

static reams_status check_factored(const sparse_cholesky *c) {
    return c->is_factored ? REAMS_OK : refuse("the sparse matrix has not been factored");
}

reams_status cholesky_pivots(const sparse_cholesky *c, void *pivots) {
    TRY(check_factored(c));
    for (const panel *p = c->shape.panels; p < c->shape.panels + c->shape.count; p++)
        for (int64_t j = 0, at = p->values_at; j < p->width; j++, at += p->stride + 1) {
            const int32_t row = c->shape.row_in_a[p->first + j];
            if (c->dtype == REAMS_FLOAT32)
                ((float *)pivots)[row] = ((float *)c->l)[at] * ((float *)c->l)[at];
            else
                ((double *)pivots)[row] = ((double *)c->l)[at] * ((double *)c->l)[at];
        }
    return REAMS_OK;
}

static void solve_packs(const record *r, int64_t first, int64_t end, void *scratch) {
    const shared_work *w = (const shared_work *)r;
    for (int64_t pack = first; pack < end; pack++)
        w->c->code->solve(&w->f, w->x, w->sides, pack * w->c->code->lanes, scratch);
}

reams_status cholesky_solve(const reams_context *ctx, sparse_cholesky *c, void *x, int64_t sides) {
    TRY(check_factored(c));
    TRY(check_cancelled(ctx));
    const reams_context host = host_context(ctx);
    const shared_work w = {.c = c, .f = {&c->shape, c->l}, .x = x, .sides = sides};
    const int lanes = c->code->lanes;
    const job j = {divide_up(sides, lanes), 1, (double)c->shape.cost.entries,
                   c->shape.cost.order * lanes * reams_dtype_size(c->dtype), solve_packs};
    return run_job(&host, &w.base, &j, false);
}
