#include "graph/run.h"

#include "core/overlap.h"
#include "core/views.h"
#include "core/work/tape.h"
#include "graph/elements.h"

#include <limits.h>
#include <string.h>

enum { UNUSED = 0, TO_THE_END = INT_MAX };

#define EACH_RESULT(v, y) for (value *v = (y)->first_result; v; v = v->sibling)

/* ---- Planning, from the last node back ---- */

/* The input that result k starts as, or NULL. */
static value *start_of(const node *y, int k) {
    const int input = y->op->output[k].updates;
    return input == NOT_UPDATED ? NULL : y->in[input];
}

static bool is_needed(const node *y) {
    EACH_RESULT(v, y)
        if (v->last_use != UNUSED) return true;
    return false;
}

/* A view keeps what it sees alive. */
static void find_last_uses(graph *g) {
    for (const node *y = g->first; y; y = y->next)
        EACH_RESULT(v, y) {
            v->last_use = v->destination ? TO_THE_END : UNUSED, v->is_placed = v->destination,
            v->owner = NULL;
            if (v->destination) copy_layout(&v->view, v->destination);
        }
    for (const node *y = g->last; y; y = y->previous) {
        if (!is_needed(y)) continue;
        const int until = y->op->view ? y->out[0]->last_use : y->number;
        for (value *const *v = y->in; v < y->in + y->input_count; v++)
            if (*v && (*v)->last_use < until) (*v)->last_use = until;
    }
}

static bool can_be_placed(const value *v, int last_use) {
    return v && v->maker && !v->is_placed && v->last_use == last_use;
}

/* What a destination is only a view or an update of can be worked out there too, which spares a copy. */
static void pass_places_back(graph *g) {
    for (const node *y = g->last; y; y = y->previous)
        EACH_RESULT(v, y) {
            value *source = y->op->view ? y->in[0] : start_of(y, v->index);
            if (!v->is_placed || !can_be_placed(source, y->op->view ? v->last_use : y->number)) continue;
            if (y->op->view ? !y->op->unview : !same_form(form_of(source), form_of(v))) continue;
            copy_layout(&source->view, &v->view), source->is_placed = true;
            if (y->op->view) y->op->unview(y->options, &source->view);
        }
}

/* ---- Memory ---- */

/* A few numbers on the host, for which malloc would cost more than the work; or NULL. They come from the room
 * that a graph began with, while that lasts, and are not given back. */
static void *take_from_room(const reams_context *ctx, graph *g, int64_t bytes) {
    enum { MOST_BYTES = 2048 };
    if (g->blocks || !ctx->device->is_host || ctx->tape || bytes > MOST_BYTES) return NULL;
    char *start = g->free + -(uintptr_t)g->free % VECTOR_ALIGNMENT;
    if (g->end - start < bytes) return NULL;
    g->free = start + round_up(bytes, _Alignof(max_align_t));
    return start;
}

/* The same on a stream, where each allocation costs the host about as much as a launch. A keeper's is cheap.
 */
enum { TRAY_BYTES = 256 << 10 };

static reams_status take_from_tray(const reams_context *ctx, graph *g, int64_t bytes, void **data) {
    enum { MOST_BYTES = TRAY_BYTES / 8, ALIGNMENT = 256 };
    if (!has_streams(ctx) || ctx->tape || ctx->keeper) return REAMS_OK;
    if (bytes == 0 || bytes > MOST_BYTES || g->tray_used + bytes > TRAY_BYTES) return REAMS_OK;
    if (!g->tray) TRY(memory_allocate(ctx, TRAY_BYTES, SCRATCH, &g->tray));
    *data = (char *)g->tray + g->tray_used, g->tray_used += round_up(bytes, ALIGNMENT);
    return REAMS_OK;
}

/* Scratch is ordered by its stream, so its storage counts as wrapped: nothing has to wait to free it. */
static reams_status allocate(const reams_context *ctx, graph *g, value *v, bool by_columns) {
    const int64_t bytes = view_bytes(&v->view);
    void *data = take_from_room(ctx, g, bytes);
    if (!data) TRY(take_from_tray(ctx, g, bytes, &data));
    v->must_free = !data;
    if (!data) TRY(memory_allocate(ctx, bytes, SCRATCH, &data));
    v->scratch = (storage){.device = ctx->device, .data = data, .bytes = bytes, .wrapped = true};
    v->view.storage = &v->scratch, v->view.offset = 0, v->owner = v, v->is_whole = true;
    const int32_t last = ndim_of(v) - 1;
    if (by_columns) swap_view_axes(&v->view, last - 1, last);
    row_major_strides(&v->view.form, v->view.strides);
    if (by_columns) swap_view_axes(&v->view, last - 1, last);
    return REAMS_OK;
}

static inline void free_if_done(const reams_context *ctx, const value *v, int now) {
    value *owner = v ? v->owner : NULL;
    if (!owner || !owner->scratch.data || owner->last_use > now) return;
    if (owner->must_free) scratch_free(ctx, owner->scratch.data, owner->scratch.bytes);
    owner->scratch.data = NULL;
}

static void share_memory(value *v, const value *source, bool is_whole) {
    copy_layout(&v->view, &source->view), v->owner = source->owner;
    v->is_whole = source->owner && source->is_whole && is_whole;
}

static reams_status copy_unless_there(const reams_context *ctx, const view *from, const view *to) {
    return from->storage == to->storage && same_view(from, to) ? REAMS_OK : copy_view(ctx, from, to);
}

/* An update takes its input's memory if nothing needs that later, and otherwise starts as a copy. */
static reams_status provide_update(const reams_context *ctx, graph *g, const node *y, value *v,
                                   const value *start) {
    const bool is_spent = start->owner && start->is_whole && start->owner->last_use == y->number;
    if (!v->is_placed && is_spent && same_form(form_of(start), form_of(v))) {
        share_memory(v, start, true);
        v->owner->last_use = (int)larger(v->last_use, y->number);
        return REAMS_OK;
    }
    if (!v->is_placed) TRY(allocate(ctx, g, v, false));
    return copy_unless_there(ctx, &start->view, &v->view);
}

/* ---- Running ---- */

/* Only a reshape can fail here, where the strides do not allow it. It then sees a copy. */
static reams_status run_view(const reams_context *ctx, graph *g, const node *y) {
    value *v = y->out[0];
    share_memory(v, y->in[0], y->op->unview);
    if (y->op->view(y->options, &v->view) != REAMS_OK) {
        v->view.form = *form_of(y->in[0]);
        reams_status status = allocate(ctx, g, v, false);
        if (status == REAMS_OK) status = copy_view(ctx, &y->in[0]->view, &v->view);
        y->op->view(y->options, &v->view);
        TRY(status);
    }
    return v->destination ? copy_unless_there(ctx, &v->view, v->destination) : REAMS_OK;
}

static reams_status run_node(const reams_context *ctx, graph *g, const node *y) {
    call c = {y->op, y->options, y->input_count, .dtype = y->dtype};
    copy_form(&c.batch, &y->batch);
    memcpy(c.input_rank, y->input_rank, sizeof c.input_rank);
    for (int k = 0; k < y->input_count; k++) c.input[k] = y->in[k] ? &y->in[k]->view : NULL;
    EACH_RESULT(v, y) {
        const int k = v->index;
        if (k != INFO) copy_form(&c.result[k], form_of(v));
        if (start_of(y, k))
            TRY(provide_update(ctx, g, y, v, start_of(y, k)));
        else if (v->last_use == UNUSED && k != INFO && !y->op->needs_outputs)
            continue;
        else if (!v->is_placed)
            TRY(allocate(ctx, g, v, y->op->for_lapack >> k & 1 && ctx->device->is_host));
        c.output[k] = &v->view;
    }
    return run_checked_call(ctx, &c);
}

reams_status run_graph(const reams_context *ctx, graph *g) {
    TRY(g->status);
    find_last_uses(g);
    pass_places_back(g);
    reams_status status = REAMS_OK;
    const char *provider = NULL;
    for (node *y = g->first; y && status == REAMS_OK; y = y->next) {
        if (is_needed(y)) {
            status = y->op->view ? run_view(ctx, g, y) : run_node(ctx, g, y);
            if (y == g->leader) provider = reams_last_provider();
            for (int k = 0; k < y->input_count; k++) free_if_done(ctx, y->in[k], y->number);
            EACH_RESULT(v, y) free_if_done(ctx, v, y->number);
        }
        if (ctx->tape) y->tape_end = ctx->tape->count;
        g->failed = status == REAMS_OK ? NULL : y;
    }
    for (const node *y = g->first; y; y = y->next)
        EACH_RESULT(v, y) free_if_done(ctx, v, TO_THE_END);
    scratch_free(ctx, g->tray, TRAY_BYTES), g->tray = NULL, g->tray_used = 0;
    if (provider) swap_last_provider(provider);
    return status;
}

reams_status run_checked_call(const reams_context *ctx, const call *c) {
    return c->op->run ? c->op->run(ctx, c) : run_expansion(ctx, c);
}

/* ---- Destinations ---- */

static reams_status run_spread(const reams_context *ctx, const call *c) {
    return copy_view(ctx, c->input[0], c->output[0]);
}

static reams_status check_spread(call *c) { return c->result[0] = *(const reams_form *)c->options, REAMS_OK; }

OPERATION(spread) = {
    .signature = "a(*) -> copy(*)",
    .options_bytes = sizeof(reams_form),
    .check = check_spread,
    .run = run_spread,
    .takes_integers = true,
};

value *deliver_to(graph *g, value *v, const view *destination) {
    if (!v->maker || v->destination || !same_form(form_of(v), &destination->form))
        v = APPLY(g, spread, &destination->form, v)->out[0];
    if (g->status == REAMS_OK) v->destination = destination;
    return v;
}

/* ---- Expansions ---- */

reams_status run_expansion(const reams_context *ctx, const call *c) {
    if (form_size(&c->batch) == 0) return REAMS_OK;
    _Alignas(max_align_t) char room[16 << 10]; /* for the usual expansion, which then needs no malloc */
    graph g = {.free = room, .end = room + sizeof room};
    value *inputs[REAMS_MAX_INPUTS], *results[RESULTS] = {0};
    node y = {c->op, c->options, 0, c->input_count, inputs, .dtype = c->dtype, .batch = c->batch};
    memcpy(y.input_rank, c->input_rank, sizeof y.input_rank);
    for (int k = 0; k < c->input_count; k++) inputs[k] = c->input[k] ? add_input(&g, c->input[k]) : NULL;
    for (int k = 0; k < RESULTS; k++) y.out[k] = c->output[k] ? add_input(&g, c->output[k]) : NULL;
    if (g.status == REAMS_OK) c->op->expand(&g, &y, results);
    for (int k = 0; k < RESULTS && g.status == REAMS_OK; k++)
        if (c->output[k]) deliver_to(&g, results[k], c->output[k]);
    reams_status status = run_graph(ctx, &g);
    release_graph(&g);
    return status;
}

/* ---- One record for a call ---- */

void bind_operands(const call *c, work *w) {
    const operation *op = c->op;
    w->dtype = c->dtype, w->batch = &c->batch;
    int count = 0;
    for (int k = 0; k < c->input_count; k++)
        w->operand[op->input[k].is_status ? INFO_OPERAND : count++] =
            (operand){c->input[k], c->input_rank[k]};
    for (int k = 0; k < op->about.output_count; k++)
        w->operand[op->output[k].updates == NOT_UPDATED ? count++ : op->output[k].updates] =
            (operand){c->output[k], c->result[k].ndim - c->batch.ndim, true};
    if (op->about.has_info) w->operand[INFO_OPERAND] = (operand){c->output[INFO], 0, true};
}

reams_status report_nothing(const reams_context *ctx, const call *c) {
    return fill_view(ctx, c->output[INFO], INFO_FINE);
}

reams_status submit_call(const reams_context *ctx, const call *c, work *w) {
    bool has_results = false;
    for (int k = 0; k < c->op->about.output_count; k++) has_results |= form_size(&c->result[k]) > 0;
    bind_operands(c, w);
    return has_results ? submit(ctx, w) : report_nothing(ctx, c);
}

reams_status submit_or_expand(const reams_context *ctx, const call *c, const work *w) {
    bool taken = false;
    TRY(try_submit(ctx, w, &taken));
    return taken ? REAMS_OK : run_expansion(ctx, c);
}
