/* A tensor is a form, strides and an offset on a shared storage. Inside the library a view is a plain value,
 * which borrows its storage; a handle is such a view on the heap, which owns a reference. */
#pragma once
#include "core/allocation.h"
#include "core/form.h"

typedef struct view {
    storage *storage; /* NULL for an output that is not wanted */
    int64_t offset;   /* in elements */
    reams_form form;
    int64_t strides[REAMS_MAX_DIMS];
} view;

struct reams_tensor {
    atomic_llong references;
    view view;
};

/* An assignment of views, in the way of copy_form(). */
static inline void copy_layout(view *to, const view *from) {
    to->storage = from->storage, to->offset = from->offset, copy_form(&to->form, &from->form);
    for (int32_t i = 0; i < from->form.ndim; i++) to->strides[i] = from->strides[i];
}

/* A row-major view of new storage, which the caller owns. */
reams_status view_new(const reams_context *ctx, const reams_form *form, lifetime life, view *out);

/* Releases what view_new made as SCRATCH, in the order of the context's stream. Takes a zeroed view too. */
void view_free_scratch(const reams_context *ctx, view *v);

/* A new handle on the view, with its own reference to the storage; or, if it succeeds, with the caller's. */
reams_status tensor_from_view(const view *v, reams_tensor **out);
reams_status tensor_taking_view(const view *v, reams_tensor **out);

/* Row-major, and not filled. */
reams_status tensor_new(const reams_context *ctx, const reams_form *form, reams_tensor **out);

static inline char *view_data(const view *v) {
    return v->storage->data + v->offset * reams_dtype_size(v->form.dtype);
}

static inline int64_t view_bytes(const view *v) {
    return form_size(&v->form) * reams_dtype_size(v->form.dtype);
}

/* The extent of an axis counted from the end: 1 is the last. */
static inline int64_t extent_back(const view *v, int back) { return v->form.shape[v->form.ndim - back]; }

bool is_row_major(const view *v);

/* The least and greatest element offsets that a non-empty layout reaches; false if their bytes overflow. */
bool layout_reach(const reams_form *form, const int64_t *strides, int64_t *least, int64_t *greatest);
