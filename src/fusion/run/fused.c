/* A fused stage: its routine's words from the slots, and the launch. */
#include "fusion/run/fused.h"

#include "core/cancel.h"
#include "core/work/routes.h"
#include "fusion/run/batch_sums.h"
#include "graph/elements.h"

#include <string.h>

enum { MOST_PORTS = MOST_WORDS };

typedef struct launch {
    const plan_run *run;
    const lowered *lowered;
    const translation *translation;
    batch_sums sums;
    int use_count;
    storage_use uses[MOST_PORTS];
    index64 words[MOST_WORDS];
} launch;

/* ---- Words ---- */

static void write_number(const port *p, reams_scalar x, index64 *words) {
    const double parts[] = {real_part(x), x.im};
    if (is_integer(p->dtype))
        *words = x.whole ? x.whole : (index64)x.re;
    else
        memcpy(words, parts, (1 + is_complex(p->dtype)) * sizeof *parts);
}

/* A loop in reverse starts at the last entry. */
static void write_layout(const launch *l, const port *p, const binding *b, const view *v, index64 *words) {
    const int axes = l->lowered->routine.batch_axes;
    const int64_t bytes = reams_dtype_size(p->dtype), step = p->is_stepped ? v->strides[0] : 0;
    index64 *stride = words + STRIDE_WORDS, run = 1;
    bool is_run = true;
    for (int k = p->rank - 1; k >= 0; run *= p->extent[k--])
        is_run &= (stride[axes + k] = v->strides[b->member_axis[k]]) == run;
    for (int k = axes - 1; k >= 0; run *= l->words[EXTENT_WORDS + k--])
        is_run &= (stride[k] = b->batch_axis[k] == NO_AXIS ? 0 : v->strides[b->batch_axis[k]]) == run;
    words[DATA_WORD] =
        (index64)(uintptr_t)view_data(v) + (b->length < 0 ? (-b->length - 1) * step * bytes : 0);
    words[IS_RUN_WORD] = is_run, words[STEP_STRIDE_WORD] = b->length < 0 ? -step : step;
}

/* ---- Memory for what it writes ---- */

/* What passes between two kernels that both like it so has the batch as its last axes. */
static reams_status open_output(const launch *l, const port *p, const binding *b, const view **out) {
    const plan_run *r = l->run;
    const slot_plan *use = plan_for(r, b->value);
    const bool is_free = !slot_for(r, b->value)->view.storage && use->is_for_routines && use->reader;
    const way *next = NULL;
    TRY(open_slot(r, b->value, false, out));
    if (is_free && l->translation->likes_batch_last) TRY(find_way(r->ctx, use->reader, &next));
    if (next && next->translation && next->translation->likes_batch_last)
        put_batch_last(p, b, l->lowered->routine.batch_axes, &slot_for(r, b->value)->view);
    return REAMS_OK;
}

static reams_status bind_port(launch *l, int index) {
    const port *p = &l->lowered->routine.ports[index];
    const binding *b = &l->lowered->bindings[index];
    const view *v = &slot_for(l->run, b->value)->view;
    if (p->role == NUMBER_PORT)
        return write_number(p, *slot_for(l->run, b->value)->number, l->words + p->word), REAMS_OK;
    if (p->role != INPUT_PORT)
        TRY(b->summed ? open_terms(&l->sums, index, l->translation, &v) : open_output(l, p, b, &v));
    l->uses[l->use_count++] = (storage_use){v->storage, p->role != INPUT_PORT};
    if (p->role == TOTAL_PORT)
        l->words[p->word] = (index64)(uintptr_t)view_data(v);
    else
        write_layout(l, p, b, v, l->words + p->word);
    return REAMS_OK;
}

/* ---- Running ---- */

static reams_status bind_and_launch(launch *l) {
    const reams_context *ctx = l->run->ctx;
    for (int k = 0; k < l->lowered->routine.port_count; k++) TRY(bind_port(l, k));
    TRY(check_cancelled(ctx));
    TRY(begin_use(ctx, l->uses, l->use_count));
    const reams_status status =
        l->run->launches ? REAMS_OK : backend_of(ctx)->run_routine(ctx, l->translation, l->words);
    end_use(ctx, l->uses, l->use_count);
    TRY(status);
    if (l->run->launches) ++*l->run->launches;
    TRY(finish_sums(&l->sums));
    swap_last_provider(l->translation->provider);
    return REAMS_OK;
}

reams_status run_fused_stage(const plan_run *r, const stage *s, const translation *t) {
    launch l;
    l.run = r, l.lowered = &s->lowered, l.translation = t, l.sums = (batch_sums){r, s}, l.use_count = 0;
    memcpy(l.words, s->lowered.words, (size_t)s->lowered.routine.word_count * sizeof *l.words);
    const reams_status status = bind_and_launch(&l);
    release_sums(&l.sums);
    return status;
}
