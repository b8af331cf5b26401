/* The singular value decomposition, for the operations that are built on it. */
#pragma once
#include "ops/composite.h"

#define SVD_FAILURE "did not converge, at singular value"

/* min(m, n) of a stack of matrices. */
static inline int64_t count_of_values(const view *a) { return smaller(extent_back(a, 2), extent_back(a, 1)); }

typedef struct svd_factors {
    view u, s, vh;
} svd_factors;

/* The thin factors, or only s, of matrices that are not empty, as temporaries on the batch of `info`. */
reams_status thin_svd(composite *k, const view *a, bool with_vectors, const view *info, svd_factors *f);

/* A = Q R for m >= n, as temporaries, where Q has `width` columns: none, n or m. R is n x n. A matrix that is
 * not finite gives NaN. */
reams_status reduce_by_qr(composite *k, const view *a, int64_t width, const view *info, view *q, view *r);
