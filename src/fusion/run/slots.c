#include "fusion/run/slots.h"

#include "graph/elements.h"

/* Scratch is ordered by its stream, so its storage counts as wrapped: nothing has to wait to free it. */
reams_status give_scratch(const reams_context *ctx, const reams_form *form, run_slot *s) {
    view v = {&s->scratch};
    void *data = NULL;
    TRY(make_form(form->dtype, form->ndim, form->shape, &v.form));
    TRY(memory_allocate(ctx, view_bytes(&v), SCRATCH, &data));
    s->scratch = (storage){.device = ctx->device, .data = data, .bytes = view_bytes(&v), .wrapped = true};
    row_major_strides(&v.form, v.strides);
    s->view = v;
    return REAMS_OK;
}

void free_slot(const reams_context *ctx, run_slot *s) {
    if (s->scratch.data) scratch_free(ctx, s->scratch.data, s->scratch.bytes), s->scratch.data = NULL;
}

reams_status read_slot(const plan_run *r, const value *v, const view **out) {
    run_slot *s = slot_for(r, v);
    *out = &s->view;
    if (s->view.storage) return REAMS_OK;
    TRY(give_scratch(r->ctx, form_of(v), s));
    return map_view(r->ctx, &s->view, &(mapping){MAP_FILL, .value = *s->number});
}

reams_status open_slot(const plan_run *r, const value *v, bool may_lack, const view **out) {
    run_slot *s = slot_for(r, v);
    *out = s->view.storage || !may_lack || plan_for(r, v)->reader ? &s->view : NULL;
    return s->view.storage || !*out ? REAMS_OK : give_scratch(r->ctx, form_of(v), s);
}
