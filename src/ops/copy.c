/* Copies within a device and between devices. */
#include "ops/elements.h"
#include "ops/operation.h"
#include "runtime/context.h"

/* Both row-major, of one form, and one of them on the host. */
static reams_status transfer(const reams_context *ctx, const view *from, const view *to) {
    bool up = from->storage->device->is_host;
    storage_use use = {up ? to->storage : from->storage, up};
    reams_context gpu = context_on(ctx, use.storage->device);
    if (ctx->compile_only) return REAMS_OK;
    TRY(begin_use(&gpu, &use, 1));
    reams_status status = (up ? backend_of(&gpu)->upload : backend_of(&gpu)->download)(
        &gpu, view_data(to), view_data(from), view_bytes(to));
    end_use(&gpu, &use, 1);
    return status;
}

/* Copies in two steps, by way of a row-major copy of `from` on the given device. */
static reams_status copy_by_way_of(const reams_context *ctx, const view *from, device *stop, const view *to) {
    reams_context there = context_on(ctx, stop);
    view middle;
    TRY(view_new(&there, &from->form, SCRATCH, &middle));
    reams_status status = copy_view(ctx, from, &middle);
    if (status == REAMS_OK) status = copy_view(ctx, &middle, to);
    view_free_scratch(&there, &middle);
    return status;
}

reams_status copy_view(const reams_context *ctx, const view *from, const view *to) {
    device *source = from->storage->device, *target = to->storage->device;
    if (form_size(&to->form) == 0) return REAMS_OK;
    if (source == target) {
        reams_context there = context_on(ctx, target);
        return map_view(&there, to, &(mapping){MAP_COPY, from});
    }
    if (!is_row_major(from)) return copy_by_way_of(ctx, from, source, to);
    if (!source->is_host && !target->is_host) return copy_by_way_of(ctx, from, host_context(ctx).device, to);
    if (!is_row_major(to) || to->form.dtype != from->form.dtype) return copy_by_way_of(ctx, from, target, to);
    return transfer(ctx, from, to);
}

reams_status view_on_host(const reams_context *ctx, const view *from, view *scratch, const view **out) {
    reams_context host = host_context(ctx);
    *out = from;
    if (from->storage->device->is_host && is_row_major(from)) return REAMS_OK;
    TRY(view_new(&host, &from->form, SCRATCH, scratch));
    *out = scratch;
    return copy_view(ctx, from, scratch);
}

static reams_status infer_copy(call *c) {
    c->batch = c->result[0] = c->input[0]->form;
    return REAMS_OK;
}

static reams_status infer_cast(call *c) {
    const reams_form *form = &c->input[0]->form;
    c->batch = *form;
    return make_form((reams_dtype)c->parameter[0], form->ndim, form->shape, &c->result[0]);
}

static reams_status run_copy(const reams_context *ctx, call *c) {
    return copy_view(ctx, c->input[0], &c->output[0]);
}

static const char *const dtype_names[] = {"float32", "float64", "complex64", "complex128",
                                          "int32",   "int64",   NULL};

const operation copy_operation = {
    {"copy", "a row-major copy", 1, 1, .takes_integers = true, .inputs = {"a"}, .outputs = {"copy"}},
    infer_copy,
    run_copy,
    .any_device = true,
    .in_place = 1};

const operation cast_operation = {
    {"cast", "the elements in another type", 1, 1, 1, .takes_integers = true, .inputs = {"a"},
     .outputs = {"cast"},
     .parameters = {{"dtype", "the new type", REAMS_CHOICE, dtype_names, .required = true}}},
    infer_cast,
    run_copy,
    .any_device = true,
    .in_place = 1};

reams_status reams_copy(const reams_context *ctx, const reams_tensor *a, reams_tensor **out) {
    return run_operation(ctx, &copy_operation, &(arguments){{a}, .output = {out}});
}

reams_status reams_cast(const reams_context *ctx, const reams_tensor *a, reams_dtype dtype,
                        reams_tensor **out) {
    return run_operation(ctx, &cast_operation, &(arguments){{a}, {dtype}, .output = {out}});
}
