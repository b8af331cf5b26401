/* merge.h for the eigenpairs of a real symmetric tridiagonal matrix, scaled to about 1 (Cuppen 1981; Gu and
 * Eisenstat, SIAM J. Matrix Anal. Appl. 16, 1995).
 *
 * Tearing out e[k] leaves T = diag(T1, T2) + |e| u u^T with u = (0, ..., 1, sign e, ..., 0). Given the
 * eigenvectors Z1 and Z2, T is similar to diag(d) + |e| z z^T, where z is the last row of Z1 and then the
 * first of Z2. A new vector is diag(Z1, Z2) u, where u_i = z_i / (d_i - x). A line whose z is negligible
 * keeps its eigenpair. */
#pragma once
#include "math/team/merge_site.h"

typedef struct ALIGNED(2 * NUMBER_BYTES) tridiagonal_term {
    real z, edge; /* edge: its outer_entry */
} tridiagonal_term;

FN real significant(real e) { return magnitude(e) > EPS / 2 ? e : 0; }

/* A block of one line, between the entries that are torn out. */
FN solution torn_line(real d, real before, real after) {
    solution found = {d - (magnitude(significant(after)) + magnitude(significant(before))), 1, 1};
    return found;
}

/* The block of the lines `top` and `top` + 1. */
FN pair_solution torn_pair(const real *d, const real *e, int top, bool is_second) {
    return solve_symmetric_pair(torn_line(d[top], top ? e[top - 1] : 0, 0).value, e[top],
                                torn_line(d[top + 1], 0, e[top + 1]).value, is_second);
}

FN pole pose_tridiagonal(merge_site at, joint between, const solution *found, merge *how) {
    real tear = significant(between.e),
         z = at.line <= at.hinge ? found->last : signed_like(found->first, tear);
    how->z = z, how->live = magnitude(tear * z) > EPS / 2;
    pole own = {how->live ? on_pole_grid(found->value) : FAR_AWAY, how->live ? magnitude(tear) * z * z : 0};
    return own;
}

FN tridiagonal_term weigh_tridiagonal(merge_site at, const merge *how, const solution *found, real size) {
    tridiagonal_term term = {how->live ? signed_like(size, how->z) : 0, outer_entry(at, found)};
    return term;
}

FN void settle_tridiagonal(merge *how, solution *found) {
    if (how->live) found->value = how->x.d + (how->x.step + how->x.offset);
}

/* The factor x.offset, the least denominator, keeps the squares in range. */
FN real mix_tridiagonal(const merge *how, old_line old, const pole *as_pole, const tridiagonal_term *term) {
    real u = term->z * (how->x.offset * reciprocal((as_pole->d - how->x.d) + old.step - how->x.offset));
    return how->live ? u : old.is_own ? 1 : 0;
}
