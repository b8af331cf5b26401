#include "core/overlap.h"

#include <stdlib.h>

typedef struct range {
    uintptr_t begin, end;
} range;

static range range_of(const view *v) {
    int64_t least = 0, greatest = 0, bytes = reams_dtype_size(v->form.dtype);
    layout_reach(&v->form, v->strides, &least, &greatest);
    return (range){(uintptr_t)(view_data(v) + least * bytes),
                   (uintptr_t)(view_data(v) + (greatest + 1) * bytes)};
}

/* This spares most calls the walk over their strides. */
static bool lie_apart(const storage *a, const storage *b) {
    const uintptr_t x = (uintptr_t)a->data, y = (uintptr_t)b->data;
    return a->bytes > 0 && b->bytes > 0 && (x + (uintptr_t)a->bytes <= y || y + (uintptr_t)b->bytes <= x);
}

bool may_overlap(const view *a, const view *b) {
    if (lie_apart(a->storage, b->storage)) return false;
    if (a->storage->device != b->storage->device || !form_size(&a->form) || !form_size(&b->form))
        return false;
    range x = range_of(a), y = range_of(b);
    return x.begin < y.end && y.begin < x.end;
}

bool same_view(const view *a, const view *b) {
    if (view_data(a) != view_data(b) || !same_form(&a->form, &b->form)) return false;
    for (int32_t i = 0; i < a->form.ndim; i++)
        if (a->form.shape[i] > 1 && a->strides[i] != b->strides[i]) return false;
    return true;
}

/* True of every slice and permutation of an array: each stride steps over all that the lesser ones reach. */
static bool is_nested(const view *v) {
    for (int32_t i = 0; i < v->form.ndim; i++) {
        int64_t inner = 0;
        if (v->form.shape[i] < 2) continue;
        for (int32_t j = 0; j < v->form.ndim; j++)
            if (j != i && v->form.shape[j] > 1 && llabs(v->strides[j]) <= llabs(v->strides[i]))
                inner += llabs(v->strides[j]) * (v->form.shape[j] - 1);
        if (llabs(v->strides[i]) <= inner) return false;
    }
    return true;
}

enum { WORD = 4 }; /* every element is whole words */

/* Sets a bit for each word of each element from `axis` on, and stops at the first that is already set. */
static bool claim(const view *v, int32_t axis, int64_t word, unsigned char *taken) {
    int64_t words = reams_dtype_size(v->form.dtype) / WORD;
    if (axis == v->form.ndim) {
        for (int64_t w = word; w < word + words; w++) {
            if (taken[w / 8] >> w % 8 & 1) return false;
            taken[w / 8] |= (unsigned char)(1 << w % 8);
        }
        return true;
    }
    for (int64_t i = 0; i < v->form.shape[axis]; i++)
        if (!claim(v, axis + 1, word + i * v->strides[axis] * words, taken)) return false;
    return true;
}

reams_status find_overlap(const view *a, const view *b, bool *found) {
    *found = false;
    if (b ? !may_overlap(a, b) : form_size(&a->form) == 0 || is_nested(a)) return REAMS_OK;
    range all = range_of(a), other = b ? range_of(b) : all;
    if (other.begin < all.begin) all.begin = other.begin;
    if (other.end > all.end) all.end = other.end;
    unsigned char *taken = host_zeros((int64_t)(all.end - all.begin) / WORD / 8 + 1);
    if (!taken) return REAMS_ERROR_MEMORY;
    *found = !claim(a, 0, (int64_t)((uintptr_t)view_data(a) - all.begin) / WORD, taken) ||
             (b && !claim(b, 0, (int64_t)((uintptr_t)view_data(b) - all.begin) / WORD, taken));
    free(taken);
    return REAMS_OK;
}
