/* Types and shapes: what a tensor is, apart from its memory. */
#pragma once
#include "core/memory.h"

static inline bool is_complex(reams_dtype t) { return t == REAMS_COMPLEX64 || t == REAMS_COMPLEX128; }
static inline bool is_integer(reams_dtype t) { return t == REAMS_INT32 || t == REAMS_INT64; }

static inline reams_dtype real_dtype(reams_dtype t) {
    return t == REAMS_COMPLEX64 ? REAMS_FLOAT32 : t == REAMS_COMPLEX128 ? REAMS_FLOAT64 : t;
}

reams_status check_dtype(reams_dtype dtype);

/* Checks a caller's type and shape, and that the tensor's bytes can be counted in 64 bits. */
reams_status make_form(reams_dtype dtype, int32_t ndim, const int64_t *shape, reams_form *form);

static inline int64_t form_size(const reams_form *form) {
    int64_t size = 1;
    for (int32_t i = 0; i < form->ndim; i++) size *= form->shape[i];
    return size;
}

/* An assignment that skips the axes that are not in use, which are most of a form. */
static inline void copy_form(reams_form *to, const reams_form *from) {
    to->dtype = from->dtype, to->ndim = from->ndim;
    for (int32_t i = 0; i < from->ndim; i++) to->shape[i] = from->shape[i];
}

bool same_shape(const reams_form *a, const reams_form *b);
static inline bool same_form(const reams_form *a, const reams_form *b) {
    return a->dtype == b->dtype && same_shape(a, b);
}

static inline void row_major_strides(const reams_form *form, int64_t *strides) {
    int64_t stride = 1;
    for (int32_t i = form->ndim - 1; i >= 0; i--) strides[i] = stride, stride *= larger(form->shape[i], 1);
}

/* Widens `shape` to what it and the first `ndim` extents of `other` broadcast to, if they do. */
bool broadcast_shape(reams_form *shape, const int64_t *other, int32_t ndim);

/* A shape as Python prints it, for messages: `shape_text(&form).text`. */
typedef struct shape_string {
    char text[22 * REAMS_MAX_DIMS + 4];
} shape_string;

shape_string tuple_text(int32_t count, const int64_t *values);
static inline shape_string shape_text(const reams_form *f) { return tuple_text(f->ndim, f->shape); }
