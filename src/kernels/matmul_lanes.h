/* c = alpha a b + beta c, a product a lane. */
#pragma once
#include "kernels/lanes.h"

FN scalar times_parameter(const lane_group *g, int which, scalar z) {
    real real_part = splat((number)g->r->parameter[which]);
    if (!IS_COMPLEX || g->r->parameter[which + 2] == 0) return scaled(z, real_part);
    return mul(z, make_scalar(real_part, splat((number)g->r->parameter[which + 2])));
}

FN void matmul_lanes(const lane_group *g, lane_shape shape, scalar *work) {
    enum { A, B, C };
    enum { ALPHA, BETA };
    const int m = shape.rows, depth = shape.cols, n = shape.sides;
    scalar *c = work, *a = c + m * n, *b = a + m * depth, *old = a;
    load_matrix(g, A, m, depth, a);
    load_matrix(g, B, depth, n, b);
    EACH(i, m)
        EACH(j, n) {
            scalar sum = mul(a[i * depth], b[j]);
            SPAN(k, 1, depth) sum = add_product(sum, a[i * depth + k], b[k * n + j]);
            c[i * n + j] = times_parameter(g, ALPHA, sum);
        }
    if (g->r->parameter[BETA] != 0 || g->r->parameter[BETA + 2] != 0) {
        load_matrix(g, C, m, n, old);
        EACH(x, m * n) c[x] = add(c[x], times_parameter(g, BETA, old[x]));
    }
    store_matrix(g, C, m, n, c);
}
