/* New tensors with given contents, and single elements. */
#include "core/overlap.h"
#include "core/views.h"
#include "core/work/submit.h"
#include "graph/elements.h"
#include "runtime/context.h"

#include <math.h>

/* What to make: a map with no inputs, or identity matrices. */
typedef struct recipe {
    const char *name;
    reams_dtype dtype;
    int32_t ndim;
    const int64_t *shape;
    map_function function;
    reams_scalar value;
    bool unit_diagonal;
} recipe;

static reams_status follow(const reams_context *ctx, const recipe *r, const view *v) {
    work w = {OP_MAP, r->dtype, &v->form,
              .parameter.map = {r->function, r->value.re, r->value.im, r->value.whole},
              .operand = {{v, 0, true}}};
    if (r->function != MAP_FILL) return submit_elementwise(ctx, &w, 0);
    return r->unit_diagonal ? fill_identity(ctx, v)
                            : map_view(ctx, v, &(mapping){MAP_FILL, .value = r->value});
}

static reams_status create(const reams_context *ctx, const recipe *r, reams_tensor **out) {
    if (!ctx) return null_handle(r->name);
    REQUIRE(r->name, out);
    reams_form form;
    reams_tensor *t = NULL;
    TRY(blame(r->name, make_form(r->dtype, r->ndim, r->shape, &form)));
    if (r->function == MAP_FILL) TRY(blame(r->name, check_scalar(r->dtype, "the value", r->value)));
    TRY(reams_empty(ctx, r->dtype, r->ndim, r->shape, &t));
    reams_status status = follow(ctx, r, &t->view);
    if (status == REAMS_OK)
        *out = t;
    else
        reams_release(t);
    return blame(r->name, status);
}

reams_status reams_zeros(const reams_context *ctx, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                         reams_tensor **out) {
    return create(ctx, &(recipe){"zeros", dtype, ndim, shape, MAP_FILL}, out);
}

reams_status reams_ones(const reams_context *ctx, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                        reams_tensor **out) {
    return create(ctx, &(recipe){"ones", dtype, ndim, shape, MAP_FILL, {1}}, out);
}

reams_status reams_full(const reams_context *ctx, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                        reams_scalar value, reams_tensor **out) {
    return create(ctx, &(recipe){"full", dtype, ndim, shape, MAP_FILL, value}, out);
}

reams_status reams_eye(const reams_context *ctx, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                       reams_tensor **out) {
    if (ctx && ndim < 2) return refuse("eye: the shape must have at least 2 axes, got %d", ndim);
    return create(ctx, &(recipe){"eye", dtype, ndim, shape, MAP_FILL, .unit_diagonal = true}, out);
}

reams_status reams_arange(const reams_context *ctx, reams_dtype dtype, double start, double stop, double step,
                          reams_tensor **out) {
    if (!ctx) return null_handle("arange");
    double count = ceil((stop - start) / step);
    if (!(fabs(count) < 0x1p62) || !isfinite(step))
        return refuse("arange: there is no counting from %g to %g in steps of %g", start, stop, step);
    const double places[] = {0, fmin(count - 1, 1), count - 1}; /* if these suit the type, all do */
    for (int i = 0; count > 0 && i < COUNT_OF(places); i++)
        TRY(blame("arange", check_scalar(dtype, "each value", (reams_scalar){start + places[i] * step})));
    return create(
        ctx, &(recipe){"arange", dtype, 1, &(int64_t){larger((int64_t)count, 0)}, MAP_ARANGE, {start, step}},
        out);
}

reams_status reams_random(const reams_context *ctx, reams_dtype dtype, int32_t ndim, const int64_t *shape,
                          reams_distribution distribution, uint64_t seed, reams_tensor **out) {
    if (!ctx) return null_handle("random");
    if (is_integer(dtype))
        return refuse("random: the type must be floating, got %s", reams_dtype_name(dtype));
    if (distribution != REAMS_UNIFORM && distribution != REAMS_NORMAL)
        return refuse("random: %d is not a reams_distribution", distribution);
    map_function function = distribution == REAMS_NORMAL ? MAP_NORMAL : MAP_UNIFORM;
    return create(ctx, &(recipe){"random", dtype, ndim, shape, function, {.whole = (int64_t)seed}}, out);
}

/* ---- Elements ---- */

static reams_status find_element(view *v, const int64_t *index) {
    reams_form whole = v->form;
    if (whole.ndim > 0 && !index) return refuse("the index into shape %s is NULL", shape_text(&whole).text);
    for (int32_t axis = 0; axis < whole.ndim; axis++) {
        int64_t at = index[axis];
        TRY(check_index(&whole, axis, &at));
        *v = view_select(*v, 0, at);
    }
    return REAMS_OK;
}

static reams_status read_element(const reams_context *ctx, const view *v, reams_scalar *value) {
    reams_context host = host_context(ctx);
    view wide;
    TRY(view_new(&host, &(reams_form){is_integer(v->form.dtype) ? REAMS_INT64 : REAMS_COMPLEX128}, SCRATCH,
                 &wide));
    reams_status status = copy_view(ctx, v, &wide);
    if (status == REAMS_OK && is_integer(v->form.dtype)) {
        int64_t whole = *(const int64_t *)view_data(&wide);
        *value = (reams_scalar){(double)whole, 0, whole, .has_both = true};
    } else if (status == REAMS_OK) {
        const double *parts = (const double *)view_data(&wide);
        *value = (reams_scalar){parts[0], parts[1]};
    }
    view_free_scratch(&host, &wide);
    return status;
}

reams_status reams_get(const reams_context *ctx, const reams_tensor *a, const int64_t *index,
                       reams_scalar *value) {
    if (!ctx || !a) return null_handle("get");
    REQUIRE("get", value);
    view v = a->view;
    TRY(blame("get", find_element(&v, index)));
    return blame("get", read_element(ctx, &v, value));
}

static reams_status write_all(const reams_context *ctx, const view *v, reams_scalar value) {
    reams_context there = context_on(ctx, v->storage->device);
    bool overlaps = false;
    if (v->storage->read_only) return refuse("the tensor is read-only");
    TRY(check_scalar(v->form.dtype, "the value", value));
    TRY(find_overlap(v, NULL, &overlaps));
    return overlaps ? refuse("the tensor overlaps itself")
                    : map_view(&there, v, &(mapping){MAP_FILL, .value = value});
}

reams_status reams_set(const reams_context *ctx, reams_tensor *a, const int64_t *index, reams_scalar value) {
    if (!ctx || !a) return null_handle("set");
    view v = a->view;
    TRY(blame("set", find_element(&v, index)));
    return blame("set", write_all(ctx, &v, value));
}

reams_status reams_fill(const reams_context *ctx, reams_tensor *a, reams_scalar value) {
    return ctx && a ? blame("fill", write_all(ctx, &a->view, value)) : null_handle("fill");
}
