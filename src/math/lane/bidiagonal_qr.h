/* Singular values of a real upper bidiagonal matrix by implicit QR (Golub and Van Loan, Matrix Computations,
 * 8.6), for matrices in lock step.
 *
 * d is the diagonal and e[i] lies right of d[i], scaled to about 1. Lanes split at different places, so every
 * sweep runs from the top row to the bottom and starts afresh at each negligible e. A lane that has converged
 * sees only such splits, and its rotations are exactly I. */
#pragma once
#include "math/scalar/plane_rotation.h"

/* For one singular value. It takes about two, but a tiny one at the top may come down only a row a sweep. */
FN int most_sweeps(int n) { return 40 + 4 * n; }

/* Pairs of singular vectors that follow each other: `left` entries of u, then `right` entries of v. */
typedef struct vector_pairs {
    scalar *data;
    int left, right;
} vector_pairs;

FN scalar *left_vector(vector_pairs z, int j) { return z.data + j * (z.left + z.right); }
FN scalar *right_vector(vector_pairs z, int j) { return left_vector(z, j) + z.left; }

FN void rotate_pairs(vector_pairs z, int j, rotation rows, rotation columns) {
    rotate_vectors(z.left, left_vector(z, j), left_vector(z, j + 1), rows.c, -rows.s);
    rotate_vectors(z.right, right_vector(z, j), right_vector(z, j + 1), columns.c, -columns.s);
}

/* A sweep leaves errors of about eps d in e, so it cannot be asked for less. NaN counts as a split. */
FN mask splits_at(const real *d, const real *e, int i) {
    return is_not(magnitude(e[i]) > 2 * EPS * magnitude(d[i]) + EPS / 2);
}

/* No shift gets past a zero on the diagonal, but unshifted sweeps move the zero down and split it off. */
FN mask blocks_shifts(const real *d, const real *e, int bottom) {
    mask blocked = everywhere(false);
    EACH(i, bottom) blocked = is_not(splits_at(d, e, i)) & (blocked | (magnitude(d[i]) < EPS / 64));
    return blocked;
}

FN void qr_sweep(int bottom, mask active, real *d, real *e, vector_pairs z) {
    /* Wilkinson's shift for B B^T. The factor 1 / eps below keeps fourth powers from underflowing. */
    real above = d[bottom - 1] * d[bottom - 1] + e[bottom - 1] * e[bottom - 1],
         corner = d[bottom] * d[bottom];
    real between = e[bottom - 1] * d[bottom];
    real shift = corner + between * jacobi_tangent(above, between, corner);
    mask unshifted = blocks_shifts(d, e, bottom), fresh = everywhere(true);

    /* Row i holds (diagonal, beside), and the row above it (f, bulge). */
    real diagonal = d[0], beside = e[0], f = splat(0), bulge = splat(0);
    EACH(i, bottom) {
        mask split = is_not(active) | splits_at(d, e, i);
        real x = choose_real(unshifted, diagonal, diagonal * (1 / EPS) * diagonal - shift * (1 / EPS));
        real y = choose_real(unshifted, beside, diagonal * (1 / EPS) * beside);
        rotation columns = make_rotation(choose_real(fresh, x, f), choose_real(fresh, y, bulge), split);
        if (i > 0) e[i - 1] = choose_real(fresh, f, columns.r);

        real upper = columns.c * beside - columns.s * diagonal, lower = columns.c * d[i + 1];
        rotation rows = make_rotation(columns.c * diagonal + columns.s * beside, columns.s * d[i + 1], split);
        d[i] = rows.r;
        f = choose_real(split & active, splat(0), rows.c * upper + rows.s * lower);
        diagonal = rows.c * lower - rows.s * upper;
        if (i + 1 < bottom) bulge = rows.s * e[i + 1], beside = rows.c * e[i + 1];
        rotate_pairs(z, i, rows, columns);
        fresh = split;
    }
    d[bottom] = diagonal, e[bottom - 1] = f;
}

/* [f g; 0 h] directly: the leading eigenvector of B^T B gives the longer column, and the determinant the
 * rest.
 */
FN void finish_first_two(real *d, const real *e, vector_pairs z) {
    mask done = splits_at(d, e, 0);
    real f = d[0], g = e[0], h = d[1];
    real half_gap = HALF * (f * f - g * g - h * h), square = half_gap * half_gap + f * g * (f * g);
    real sum = magnitude(half_gap) + square * inverse_root(square);
    rotation columns =
        make_rotation(choose_real(half_gap < 0, f * g, sum), choose_real(half_gap < 0, sum, f * g), done);
    rotation rows = make_rotation(columns.c * f + columns.s * g, columns.s * h, done);
    d[0] = rows.r, d[1] = choose_real(done, h, f * h * reciprocal(rows.r));
    rotate_pairs(z, 0, rows, columns);
}

/* Leaves the singular values in d, signed and unsorted. Returns 0, or the number of one that did not
 * converge.
 */
FN integer bidiagonal_qr(int n, real *d, real *e, vector_pairs z) {
    integer info = splat_integer(INFO_FINE);
    DOWN(bottom, n - 1, 2) {
        ROLLED for (int sweep = 0; sweep < most_sweeps(n) && any(is_not(splits_at(d, e, bottom - 1)));
                    sweep++) qr_sweep(bottom, is_not(splits_at(d, e, bottom - 1)), d, e, z);
        info = choose_integer(splits_at(d, e, bottom - 1), info, splat_integer(bottom + 1));
    }
    if (n >= 2) finish_first_two(d, e, z);
    return info;
}
