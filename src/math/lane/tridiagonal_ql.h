/* Eigenvalues of a real symmetric tridiagonal matrix by implicit QL with Wilkinson's shift (Golub and Van
 * Loan, Matrix Computations, 8.3), for matrices in lock step.
 *
 * d is the diagonal and e[i] joins rows i and i + 1, scaled to about 1. Each rotation is also applied to the
 * n vectors of length `length` that follow each other in z.
 *
 * Lanes split at different places, so every sweep runs from the bottom row to the top and starts afresh at
 * each negligible e. A lane that has converged sees only such splits, and its rotations are exactly I. */
#pragma once
#include "math/scalar/plane_rotation.h"

enum { QL_SWEEPS = 40 }; /* for one eigenvalue; it takes about two */

FN mask is_negligible(real e) { return is_not(magnitude(e) > EPS / 2); }

/* An e below the spacing of numbers at d cannot move the shift off d, and sweeps would only swap two rows. */
FN mask has_converged(real d, real e) { return is_not(magnitude(e) > EPS * magnitude(d) + EPS / 2); }

/* A lane that is not `at_top` makes the sweep that it would make for the next eigenvalue, to the same bits.
 */
FN void ql_sweep(int n, int top, mask at_top, real *d, real *e, int length, scalar *z) {
    mask active = at_top, fresh = everywhere(true);
    real first = d[top], link = e[top], second = d[top + 1];
    if (top + 3 < n && any(is_not(at_top))) {
        active |= is_not(has_converged(d[top + 1], e[top + 1]));
        first = choose_real(at_top, first, second), link = choose_real(at_top, link, e[top + 1]);
        second = choose_real(at_top, second, d[top + 2]);
    }
    const real shift = first - link * jacobi_tangent(first, link, second);
    real s = splat(1), c = splat(1), moved = splat(0), g = d[n - 1] - shift;
    DOWN(i, n - 2, top) {
        /* The rotation that folds the bulge f into g. */
        real f = s * e[i], b = c * e[i], square = f * f + g * g, over = inverse_root(square);
        mask split = is_not(i == top ? at_top : active) | is_negligible(e[i]),
             still = split | (square < LEAST_NORMAL / EPS);
        if (i + 2 < n) e[i + 1] = choose_real(fresh, e[i + 1], choose_real(still, g, square * over));
        s = choose_real(still, splat(0), f * over);
        c = choose_real(still, splat(1), g * over);

        real below = d[i + 1] - moved, t = (d[i] - below) * s + 2 * c * b;
        moved = s * t;
        d[i + 1] = below + moved;
        rotate_vectors(length, z + i * length, z + (i + 1) * length, c, s);

        g = choose_real(split, d[i] - shift, c * t - b);
        s = choose_real(split, splat(1), s);
        fresh = split;
    }
    d[top] -= moved;
    e[top] = choose_real(fresh, e[top], g);
}

/* Leaves the eigenvalues in d, unsorted. Returns 0, or the number of one that did not converge. */
FN integer tridiagonal_ql(int n, real *d, real *e, int length, scalar *z) {
    integer info = splat_integer(INFO_FINE);
    EACH(top, n - 2) {
        ROLLED for (int sweep = 0; sweep < QL_SWEEPS && any(is_not(has_converged(d[top], e[top]))); sweep++)
            ql_sweep(n, top, is_not(has_converged(d[top], e[top])), d, e, length, z);
        info = choose_integer(has_converged(d[top], e[top]), info, splat_integer(top + 1));
    }
    if (n >= 2) { /* one rotation finishes the last two */
        mask done = is_negligible(e[n - 2]);
        real t = choose_real(done, splat(0), jacobi_tangent(d[n - 2], e[n - 2], d[n - 1]));
        real c = choose_real(done, splat(1), inverse_root(1 + t * t));
        d[n - 2] -= t * e[n - 2], d[n - 1] += t * e[n - 2];
        rotate_vectors(length, z + (n - 2) * length, z + (n - 1) * length, c, t * c);
    }
    return info;
}
