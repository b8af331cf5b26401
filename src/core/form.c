#include "core/form.h"

#include <inttypes.h>
#include <stdio.h>

static const struct {
    const char *name;
    int64_t bytes;
} dtypes[] = {{"float32", 4},     {"float64", 8}, {"complex64", 8},
              {"complex128", 16}, {"int32", 4},   {"int64", 8}};

static bool is_dtype(reams_dtype dtype) { return dtype >= 0 && dtype < COUNT_OF(dtypes); }
const char *reams_dtype_name(reams_dtype dtype) { return is_dtype(dtype) ? dtypes[dtype].name : NULL; }
int64_t reams_dtype_size(reams_dtype dtype) { return is_dtype(dtype) ? dtypes[dtype].bytes : 0; }

reams_status check_dtype(reams_dtype dtype) {
    return is_dtype(dtype) ? REAMS_OK : refuse("%d is not a reams_dtype", dtype);
}

reams_status make_form(reams_dtype dtype, int32_t ndim, const int64_t *shape, reams_form *form) {
    TRY(check_dtype(dtype));
    if (ndim < 0 || ndim > REAMS_MAX_DIMS)
        return refuse("a tensor has 0 to %d axes, got %d", REAMS_MAX_DIMS, ndim);
    if (ndim > 0 && !shape) return refuse("the shape of %d axes is NULL", ndim);
    int64_t bytes = dtypes[dtype].bytes;
    for (int32_t i = 0; i < ndim; i++) {
        if (shape[i] < 0) return refuse("shape %s has a negative extent", tuple_text(ndim, shape).text);
        if (__builtin_mul_overflow(bytes, larger(shape[i], 1), &bytes))
            return refuse("shape %s is too large: its bytes pass 2^63", tuple_text(ndim, shape).text);
        form->shape[i] = shape[i];
    }
    form->dtype = dtype, form->ndim = ndim;
    return REAMS_OK;
}

bool same_shape(const reams_form *a, const reams_form *b) {
    bool same = a->ndim == b->ndim;
    for (int32_t i = 0; same && i < a->ndim; i++) same = a->shape[i] == b->shape[i];
    return same;
}

bool broadcast_shape(reams_form *shape, const int64_t *other, int32_t ndim) {
    if (ndim == 0) return true;
    reams_form both = {.dtype = shape->dtype, .ndim = (int32_t)larger(shape->ndim, ndim)};
    for (int32_t back = 1; back <= both.ndim; back++) {
        int64_t mine = back <= shape->ndim ? shape->shape[shape->ndim - back] : 1;
        int64_t theirs = back <= ndim ? other[ndim - back] : 1;
        if (mine != theirs && mine != 1 && theirs != 1) return false;
        both.shape[both.ndim - back] = mine == 1 ? theirs : mine;
    }
    *shape = both;
    return true;
}

shape_string tuple_text(int32_t count, const int64_t *values) {
    shape_string s = {"("};
    size_t at = 1;
    for (int32_t i = 0; i < count && i < REAMS_MAX_DIMS; i++)
        at += (size_t)snprintf(s.text + at, sizeof s.text - at, "%s%" PRId64, i ? ", " : "", values[i]);
    snprintf(s.text + at, sizeof s.text - at, count == 1 ? ",)" : ")");
    return s;
}
