#include "chunks.h"

int64_t count_of(int32_t ndim, const int64_t *shape) {
    int64_t count = 1;
    for (int32_t i = 0; i < ndim; i++) count *= shape[i];
    return count;
}

reams_status stand_in(const reams_context *ctx, const reams_form *form, reams_tensor **out) {
    static _Alignas(256) char never_read[1];
    return reams_wrap(ctx, never_read, form->dtype, form->ndim, form->shape, NULL, NULL, out);
}

static int64_t member_bytes(const reams_form *form, int32_t batch_axes) {
    return count_of(form->ndim - batch_axes, form->shape + batch_axes) * reams_dtype_size(form->dtype);
}

/* Takes the last axes whole, then part of one, and of those before it a single index. */
static void choose_step(const command *c, batch_plan *plan) {
    int64_t bytes = sizeof(int32_t); /* for each member; this much is its status */
    for (int k = 0; k < c->input_count; k++)
        if (count_of(plan->input_axes[k], plan->inputs[k].shape) > 1)
            bytes += member_bytes(&plan->inputs[k], plan->input_axes[k]);
    for (int k = 0; k < c->operation->output_count; k++) bytes += member_bytes(&plan->outputs[k], plan->axes);
    int64_t room = c->chunk_bytes / bytes;
    for (int32_t i = plan->axes - 1; i >= 0; room /= plan->step[i--]) {
        int64_t extent = plan->outputs[0].shape[i];
        plan->step[i] = room < 1 ? 1 : room < extent ? room : extent;
    }
}

reams_status plan_batch(const reams_context *ctx, const command *c, batch_plan *plan) {
    reams_tensor *inputs[REAMS_MAX_INPUTS] = {0};
    reams_request request = {c->operation->name, (const reams_tensor *const *)inputs, c->arguments,
                             c->input_count, c->argument_count};
    for (int k = 0; k < c->input_count; k++) stand_in(ctx, &plan->inputs[k], &inputs[k]);
    reams_status status = reams_infer(&request, plan->outputs, NULL);
    if (status == REAMS_OK) status = reams_infer_batch(&request, plan->input_axes, &plan->axes);
    for (int k = 0; k < c->input_count; k++) reams_release(inputs[k]);
    if (status != REAMS_OK) return status;

    if (count_of(plan->axes, plan->outputs[0].shape) == 0) { /* then the whole call is one member */
        plan->axes = 0;
        for (int k = 0; k < c->input_count; k++) plan->input_axes[k] = 0;
    }
    plan->members = count_of(plan->axes, plan->outputs[0].shape);
    choose_step(c, plan);
    return REAMS_OK;
}

chunk batch_chunk(const batch_plan *plan, int64_t member) {
    chunk part = {{0}};
    for (int32_t i = plan->axes - 1; i >= 0; i--) {
        int64_t extent = plan->outputs[0].shape[i];
        part.start[i] = member % extent, member /= extent;
        part.shape[i] = plan->step[i] < extent - part.start[i] ? plan->step[i] : extent - part.start[i];
    }
    return part;
}

chunk input_chunk(const batch_plan *plan, const chunk *batch, int k) {
    const reams_form *form = &plan->inputs[k];
    chunk part = {{0}};
    for (int32_t i = 0, missing = plan->axes - plan->input_axes[k]; i < form->ndim; i++) {
        bool is_cut = i < plan->input_axes[k] && form->shape[i] > 1;
        part.start[i] = is_cut ? batch->start[missing + i] : 0;
        part.shape[i] = is_cut ? batch->shape[missing + i] : form->shape[i];
    }
    return part;
}
