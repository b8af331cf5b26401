#include "fusion/run/batch_sums.h"

#include "core/views.h"
#include "graph/elements.h"
#include "ops/products/contractions.h"

#include <stdlib.h>

static bool lies_with_totals(const batch_sums *s, const port *p) {
    return p->role == TOTAL_PORT && p->dtype == s->totals.view.form.dtype;
}

/* They have the type of the first. */
static reams_status open_totals(batch_sums *s, reams_dtype dtype, int64_t parts) {
    const routine *r = &s->stage->lowered.routine;
    reams_form form = {dtype, 2, {0, parts}};
    for (const port *p = r->ports; p < r->ports + r->port_count; p++)
        form.shape[0] += p->role == TOTAL_PORT && p->dtype == dtype ? p->size : 0;
    return give_scratch(s->run->ctx, &form, &s->totals);
}

/* With the parts last in memory, along which a sum takes the fewest passes. */
static reams_status open_parts(batch_sums *s, const port *p, view terms, run_slot *own) {
    const int64_t parts = terms.form.shape[0];
    if (!s->totals.view.storage) TRY(open_totals(s, p->dtype, parts));
    if (lies_with_totals(s, p)) {
        own->view = (view){s->totals.view.storage, s->rows_taken * parts, terms.form},
        s->rows_taken += p->size;
        row_major_strides(&terms.form, own->view.strides);
    } else {
        TRY(give_scratch(s->run->ctx, &terms.form, own));
    }
    for (int32_t i = 0; i < terms.form.ndim; i++) own->view.strides[i] = i ? own->view.strides[i] * parts : 1;
    return REAMS_OK;
}

static reams_status open_lines(const batch_sums *s, int index, const translation *t, reams_form form) {
    const lowered *l = &s->stage->lowered;
    const port *p = &l->routine.ports[index];
    const binding *b = &l->bindings[index];
    const int axes = l->routine.batch_axes;
    for (int k = 0; k < axes; k++)
        if (b->batch_axis[k] != NO_AXIS) form.shape[b->batch_axis[k]] = l->words[EXTENT_WORDS + k];
    if (p->sums_lines && t->sums_lines)
        form.shape[b->batch_axis[axes - 1]] =
            divide_up(line_length(&l->routine, l->words), t->members_in_part);
    TRY(give_scratch(s->run->ctx, &form, &s->terms[index]));
    if (t->likes_batch_last) put_batch_last(p, b, axes, &s->terms[index].view);
    return REAMS_OK;
}

reams_status open_terms(batch_sums *s, int index, const translation *t, const view **out) {
    const lowered *l = &s->stage->lowered;
    const binding *b = &l->bindings[index];
    if (!s->terms && !(s->terms = host_zeros(l->routine.port_count * (int64_t)sizeof *s->terms)))
        return REAMS_ERROR_MEMORY;
    view terms = {.form = *form_of(b->value)};
    for (int i = 0; i < b->summed; i++)
        terms = view_insert(terms, 0, count_parts(&l->routine, t, l->words), 0);
    *out = &s->terms[index].view;
    if (l->routine.ports[index].role == TOTAL_PORT)
        return open_parts(s, &l->routine.ports[index], terms, &s->terms[index]);
    return open_lines(s, index, t, terms.form);
}

static reams_status sum_alone(const batch_sums *s, int index) {
    const binding *b = &s->stage->lowered.bindings[index];
    const view *result = NULL;
    TRY(open_slot(s->run, b->value, false, &result));
    view sum = *result;
    for (int i = 0; i < b->summed; i++) sum = view_insert(sum, 0, 1, 0);
    return sum_view(s->run->ctx, &s->terms[index].view, &sum);
}

/* A total that has no destination stays where the sum of them all has left it. */
static reams_status take_from_sums(const batch_sums *s, int index, run_slot *sums) {
    const view *totals = &s->totals.view;
    if (!sums->view.storage) {
        TRY(give_scratch(s->run->ctx, &(reams_form){totals->form.dtype, 2, {totals->form.shape[0], 1}},
                         sums));
        TRY(sum_view(s->run->ctx, totals, &sums->view));
    }
    const value *v = s->stage->lowered.bindings[index].value;
    view own = v->view, *result = &slot_for(s->run, v)->view;
    own.storage = sums->view.storage, own.offset = s->terms[index].view.offset / totals->form.shape[1];
    return result->storage ? copy_view(s->run->ctx, &own, result) : (*result = own, REAMS_OK);
}

reams_status finish_sums(const batch_sums *s) {
    const routine *r = &s->stage->lowered.routine;
    for (int k = 0; s->terms && k < r->port_count; k++) {
        if (!s->terms[k].view.storage) continue;
        const bool has_company = lies_with_totals(s, &r->ports[k]) && r->ports[k].size < s->rows_taken;
        TRY(has_company ? take_from_sums(s, k, &s->run->slots[s->stage->sums_slot]) : sum_alone(s, k));
    }
    return REAMS_OK;
}

void release_sums(batch_sums *s) {
    for (int k = 0; s->terms && k < s->stage->lowered.routine.port_count; k++)
        free_slot(s->run->ctx, &s->terms[k]);
    free_slot(s->run->ctx, &s->totals), free(s->terms);
}
