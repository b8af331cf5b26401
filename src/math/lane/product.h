/* Products of matrices, one a lane. */
#pragma once
#include "math/scalar/scalar.h"

/* c = a b, where a is m x depth and b is depth x n. It has no status. */
FN void lane_product(int m, int depth, int n, const scalar *a, const scalar *b, scalar *c) {
    EACH(i, m)
        EACH(j, n) {
            scalar sum = mul(a[i * depth], b[j]);
            SPAN(k, 1, depth) sum = add_product(sum, a[i * depth + k], b[k * n + j]);
            c[i * n + j] = sum;
        }
}
