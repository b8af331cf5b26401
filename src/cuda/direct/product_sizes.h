/* The measures by which a product's kernel is chosen. */
#pragma once
#include "core/form.h"
#include "cuda/direct/sizes.h"

enum { LEFT, RIGHT, PRODUCT };
enum { DEEP = 1024, THIN = 8, LITTLE = 1 << 23 };

static inline int within_warp(int64_t extent, int least) { return bucket(smaller(extent, 32), least); }

static inline int64_t results_of(const record *r) { return r->count * thin_side(r) * wide_side(r); }

/* The work, as the bytes that one factor of every term would fill. Up to LITTLE, a kernel that shares no load
 * is done before a call of cuBLAS would have returned. */
static inline double bytes_of_terms(const record *r) {
    return (double)results_of(r) * (double)r->operand[LEFT].cols * (double)reams_dtype_size(r->dtype);
}
