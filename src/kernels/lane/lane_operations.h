/* Every operation that has a lane kernel: each loads its operands, calls math/lane, and stores its results.
 */
#pragma once
#include "kernels/lane/group.h"
#include "math/lane/cholesky.h"
#include "math/lane/eigh.h"
#include "math/lane/exponential.h"
#include "math/lane/lu.h"
#include "math/lane/polar.h"
#include "math/lane/product.h"
#include "math/lane/qr.h"
#include "math/lane/svd.h"
#ifdef LANE_BYTES
#include "kernels/lane/tiled_product.h"
#endif

/* The scalars of workspace that any of these may use when no extent passes `side`. */
#define LANE_WORK(side)                                                                                      \
    GREATER(2 * (side) * (side) + (side) + LANE_SVD_WORK(side, side, side),                                  \
            (side) * (side) + LANE_EXPM_WORK(side))

FN scalar times_factor(product_factor factor, scalar z) {
    real real_part = splat((number)factor.re);
    if (!IS_COMPLEX || factor.im == 0) return scaled(z, real_part);
    return mul(z, make_scalar(real_part, splat((number)factor.im)));
}

FN void matmul_lanes(const lane_group *g, lane_shape shape, scalar *work) {
    enum { A, B, C };
    const int m = shape.rows, depth = shape.cols, n = shape.sides;
    scalar *c = work, *a = c + m * n, *b = a + m * depth, *old = a;
    load_matrix(g, A, m, depth, a);
    load_matrix(g, B, depth, n, b);
    lane_product(m, depth, n, a, b, c);
    const product_factor alpha = g->r->parameter.product.alpha, beta = g->r->parameter.product.beta;
    if (alpha.re != 1 || alpha.im != 0)
        EACH(x, m * n) c[x] = times_factor(alpha, c[x]);
    if (beta.re != 0 || beta.im != 0) {
        load_matrix(g, C, m, n, old);
        EACH(x, m * n) c[x] = add(c[x], times_factor(beta, old[x]));
    }
    store_matrix(g, C, m, n, c);
}

FN integer lu_lanes(const lane_group *g, lane_shape shape, scalar *a) {
    enum { A, FACTORS, PIVOTS };
    const int rows = shape.rows, cols = shape.cols;
    integer pivots[LANE_LARGEST];
    load_matrix(g, A, rows, cols, a);
    integer info = lane_lu(rows, cols, a, pivots);
    if (is_wanted(shape, FACTORS)) store_matrix(g, FACTORS, rows, cols, a);
    if (is_wanted(shape, PIVOTS)) lane_store_integers(g, PIVOTS, LESSER(rows, cols), pivots);
    return info;
}

FN integer substitute_lanes(const lane_group *g, lane_shape shape, scalar *work) {
    enum { A, B, PIVOTS, X };
    const int n = shape.rows, sides = shape.sides;
    scalar *a = work, *x = a + n * n;
    integer pivots[LANE_LARGEST], factor_status = splat_integer(INFO_FINE);
    load_matrix(g, A, n, n, a);
    load_matrix(g, B, n, sides, x);
    if (is_wanted(shape, FACTOR_STATUS_OPERAND))
        lane_load_integers(g, FACTOR_STATUS_OPERAND, 1, &factor_status);
    if (is_wanted(shape, PIVOTS)) lane_load_integers(g, PIVOTS, n, pivots);
    integer info = lane_substitute(n, sides, g->r->parameter.plan, a, is_wanted(shape, PIVOTS) ? pivots : 0,
                                   factor_status == INFO_OVERFLOW, x);
    store_matrix(g, X, n, sides, x);
    return info;
}

FN integer solve_lanes(const lane_group *g, lane_shape shape, scalar *work) {
    enum { A, B, X };
    const int n = shape.rows, sides = shape.sides;
    scalar *a = work, *x = a + n * n;
    load_matrix(g, A, n, n, a);
    load_matrix(g, B, n, sides, x);
    integer info = lane_solve(n, sides, a, x);
    store_matrix(g, X, n, sides, x);
    return info;
}

FN integer inverse_lanes(const lane_group *g, lane_shape shape, scalar *work) {
    enum { A, X };
    const int n = shape.rows;
    scalar *a = work, *x = a + n * n;
    load_matrix(g, A, n, n, a);
    integer info = lane_inverse(n, a, x);
    store_matrix(g, X, n, n, x);
    return info;
}

FN integer determinant_lanes(const lane_group *g, lane_shape shape, scalar *a) {
    enum { A, VALUE, SIGN, LOGARITHM };
    const int n = shape.rows;
    determinant d;
    load_matrix(g, A, n, n, a);
    integer info = lane_determinant(n, a, &d);
    if (is_wanted(shape, VALUE)) a[0] = determinant_value(d), store_matrix(g, VALUE, 1, 1, a);
    if (is_wanted(shape, SIGN)) a[0] = determinant_sign(d), store_matrix(g, SIGN, 1, 1, a);
    if (is_wanted(shape, LOGARITHM)) {
        real size = determinant_log(d);
        store_reals(g, LOGARITHM, 1, &size);
    }
    return info;
}

FN integer cholesky_lanes(const lane_group *g, lane_shape shape, scalar *a) {
    enum { A, FACTOR };
    const int n = shape.rows;
    load_matrix(g, A, n, n, a);
    integer info = lane_cholesky(n, a, a + n * n);
    store_matrix(g, FACTOR, n, n, a);
    return info;
}

FN integer qr_lanes(const lane_group *g, lane_shape shape, scalar *work) {
    enum { A, Q, R };
    const int rows = shape.rows, cols = shape.cols;
    const int inner = is_wanted(shape, Q) ? shape.sides : LESSER(rows, cols);
    scalar *a = work, *q = a + rows * cols;
    load_matrix(g, A, rows, cols, a);
    integer info = lane_qr(rows, cols, inner, a, is_wanted(shape, Q) ? q : 0, q + rows * inner);
    if (is_wanted(shape, Q)) store_matrix(g, Q, rows, inner, q);
    if (is_wanted(shape, R)) store_matrix(g, R, inner, cols, a);
    return info;
}

FN integer eigh_lanes(const lane_group *g, lane_shape shape, scalar *work) {
    enum { A, VALUES, VECTORS };
    const int n = shape.rows;
    scalar *a = work;
    real *values = (real *)(a + n * n);
    load_matrix(g, A, n, n, a);
    integer info =
        lane_eigh(n, g->r->parameter.is_upper, is_wanted(shape, VECTORS), a, values, a + n * n + n);
    if (is_wanted(shape, VALUES)) store_reals(g, VALUES, n, values);
    if (is_wanted(shape, VECTORS)) store_matrix(g, VECTORS, n, n, a);
    return info;
}

FN integer svd_lanes(const lane_group *g, lane_shape shape, scalar *work) {
    enum { A, LEFT, VALUES, RIGHT };
    const int m = shape.rows, n = shape.cols;
    const int width = !is_wanted(shape, LEFT) && !is_wanted(shape, RIGHT) ? 0
                      : m > n && shape.sides > n                          ? m
                                                                          : n;
    scalar *a = work, *u = a, *vh = u + m * GREATER(width, n);
    real *values = (real *)(vh + n * n);
    load_matrix(g, A, m, n, a);
    integer info = lane_svd(m, n, width, g->r->parameter.right_leads, a, u, values, vh, vh + n * n + n);
    if (is_wanted(shape, VALUES)) store_reals(g, VALUES, n, values);
    if (is_wanted(shape, LEFT)) store_matrix(g, LEFT, m, width, u);
    if (is_wanted(shape, RIGHT)) store_matrix(g, RIGHT, n, n, vh);
    return info;
}

FN integer polar_lanes(const lane_group *g, lane_shape shape, scalar *work) {
    enum { A, UNITARY, STRETCH };
    const int n = shape.rows;
    scalar *a = work, *p = a + n * n;
    load_matrix(g, A, n, n, a);
    integer info =
        lane_polar(n, g->r->parameter.is_rotation, a, is_wanted(shape, STRETCH) ? p : 0, p + n * n);
    if (is_wanted(shape, UNITARY)) store_matrix(g, UNITARY, n, n, a);
    if (is_wanted(shape, STRETCH)) store_matrix(g, STRETCH, n, n, p);
    return info;
}

FN void multiply_squares(int n, const scalar *a, const scalar *b, scalar *c) {
#ifdef LANE_BYTES
    if (n > PRODUCT_TILE) {
        multiply_squares_by_tiles(n, a, b, c);
        return;
    }
#endif
    lane_product(n, n, n, a, b, c);
}

FN integer expm_lanes(const lane_group *g, lane_shape shape, scalar *a) {
    enum { A, X };
    const int n = shape.rows;
    load_matrix(g, A, n, n, a);
    integer info = lane_expm(n, a, a + n * n, multiply_squares);
    store_matrix(g, X, n, n, a);
    return info;
}

FN void run_lanes(op_code op, const lane_group *g, lane_shape shape, scalar *work) {
    integer info;
    switch (op) {
    case OP_MATMUL: matmul_lanes(g, shape, work); return;
    case OP_EIGH: info = eigh_lanes(g, shape, work); break;
    case OP_LU: info = lu_lanes(g, shape, work); break;
    case OP_CHOLESKY: info = cholesky_lanes(g, shape, work); break;
    case OP_QR: info = qr_lanes(g, shape, work); break;
    case OP_SUBSTITUTE: info = substitute_lanes(g, shape, work); break;
    case OP_SOLVE: info = solve_lanes(g, shape, work); break;
    case OP_INVERSE: info = inverse_lanes(g, shape, work); break;
    case OP_DETERMINANT: info = determinant_lanes(g, shape, work); break;
    case OP_SVD: info = svd_lanes(g, shape, work); break;
    case OP_POLAR: info = polar_lanes(g, shape, work); break;
    case OP_EXPM: info = expm_lanes(g, shape, work); break;
    default: return;
    }
    store_lane_info(g, info);
}
