#include "graph/elements.h"

#include "core/views.h"
#include "core/work/submit.h"
#include "runtime/context.h"

#include <math.h>

/* ---- Numbers ---- */

reams_status check_agreement(const char *name, reams_scalar value) {
    bool has_both = value.has_both || (value.re != 0 && value.whole);
    if (!has_both || value.re == (double)value.whole) return REAMS_OK;
    return refuse("%s has re = %.17g but whole = %lld; make a new reams_scalar with one of them", name,
                  value.re, (long long)value.whole);
}

reams_status check_scalar(reams_dtype dtype, const char *name, reams_scalar value) {
    TRY(check_agreement(name, value));
    double limit = dtype == REAMS_INT32 ? 0x1p31 : 0x1p63, x = real_part(value);
    bool holds = (value.whole && dtype == REAMS_INT64) || (x == floor(x) && x >= -limit && x < limit);
    if ((value.im == 0 || is_complex(dtype)) && (holds || !is_integer(dtype))) return REAMS_OK;
    return refuse(value.im == 0 ? "%s must suit %s, got %.17g" : "%s must suit %s, got %g%+gi", name,
                  reams_dtype_name(dtype), x, value.im);
}

reams_status check_factor(reams_dtype dtype, const char *name, reams_scalar value) {
    TRY(check_scalar(dtype, name, value));
    if (!is_integer(dtype) || value.whole || fabs(value.re) < 0x1p53) return REAMS_OK;
    return refuse("for integers, %s must be below 2^53 in size to be exact, got about %.17g", name, value.re);
}

/* ---- Maps ---- */

reams_status map_view(const reams_context *ctx, const view *to, const mapping *m) {
    const view *typed = m->function >= MAP_ABS ? m->a : to; /* those give a real or a mask */
    work w = {OP_MAP, typed->form.dtype, &to->form,
              .parameter.map = {m->function, real_part(m->value), m->value.im, m->value.whole},
              .operand = {{to, 0, true}, {m->a}, {m->b}, {m->c}}};
    if (is_integer(w.dtype) && !m->value.whole) w.parameter.map.whole = (int64_t)m->value.re;
    return submit_elementwise(ctx, &w, 0);
}

reams_status fill_view(const reams_context *ctx, const view *to, double value) {
    return map_view(ctx, to, &(mapping){MAP_FILL, .value = {value}});
}

reams_status fill_identity(const reams_context *ctx, const view *to) {
    view diagonal = view_diagonal(*to, 0, to->form.ndim - 2, to->form.ndim - 1);
    TRY(fill_view(ctx, to, 0));
    return fill_view(ctx, &diagonal, 1);
}

/* ---- Copies, within a device and between devices ---- */

/* Both row-major, of one form, and one of them on the host. */
static reams_status transfer(const reams_context *ctx, const view *from, const view *to) {
    bool up = from->storage->device->is_host;
    storage_use use = {up ? to->storage : from->storage, up};
    reams_context gpu = context_on(ctx, use.storage->device);
    if (ctx->tape) return REAMS_OK;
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
