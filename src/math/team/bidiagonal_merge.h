/* merge.h for the singular triplets of a real upper bidiagonal matrix, scaled to about 1 (Gu and Eisenstat,
 * SIAM J. Matrix Anal. Appl. 16, 1995).
 *
 * A block of columns goes without its last row, which joins it to the next block. So it has a null vector,
 * which its last line holds; only the matrix's last block is square. In the singular bases of two blocks, the
 * row that joins them becomes z^T and the rest diag(d). One rotation gathers the weight of both null vectors
 * in the first, the hinge, and leaves the second null. The other singular values are then the roots of
 * 1 + sum z_i^2 / (d_i^2 - x^2), with v_i = z_i / (d_i^2 - x^2) and u_i = d_i v_i, or -1 at the hinge. A line
 * whose z is negligible keeps its triplet. */
#pragma once
#include "math/team/merge_site.h"

enum { LEFT_SIDE, RIGHT_SIDE };

typedef struct ALIGNED(16) bidiagonal_term {
    real d, edge;      /* edge: its outer_entry */
    real numerator[2]; /* of u_i and v_i */
} bidiagonal_term;

FN bool is_hinge(merge_site at) { return at.line == at.hinge; }
FN bool is_null(merge_site at) { return at.line == at.last && at.has_null; }

/* A block of one column, which has no row unless it is the matrix's last. Its left vector is the sign. */
FN solution lone_column(real corner) {
    solution found = {magnitude(corner), 1, 1};
    return found;
}

/* A block of two columns, [d e; 0 corner]. A rotation from the right clears e, which is all that it takes if
 * the corner is zero. One from the left then makes it symmetric. */
FN pair_solution two_columns(real d, real e, real corner, bool is_second) {
    const rotation right = make_rotation(d, e, e == 0);
    const real below = corner * right.s, last = corner * right.c;
    const rotation left = make_rotation(right.r + last, below, !(magnitude(below) > EPS / 2));
    const pair_solution inner =
        solve_symmetric_pair(left.c * right.r + left.s * below, left.s * last, left.c * last, is_second);
    const real x = inner.vector[0][0], y = inner.vector[0][1], sign = signed_like(1, inner.value);
    const pair_solution found = {magnitude(inner.value),
                                 {{sign * (left.c * x - left.s * y), sign * (left.s * x + left.c * y)},
                                  {right.c * x - right.s * y, right.s * x + right.c * y}}};
    return found;
}

FN pole pose_bidiagonal(secular kind, merge_site at, joint between, const solution *found, merge *how) {
    real upper = between.d * between.upper, lower = at.has_null ? between.e * between.lower : 0;
    how->turn = make_rotation(magnitude(upper), lower, lower * lower < LEAST_NORMAL / EPS);
    how->turn.c = signed_like(how->turn.c, upper);
    real z = (at.line <= at.hinge ? between.d : between.e) * inner_entry(at, found);
    how->z = is_hinge(at) ? how->turn.r : is_null(at) ? 0 : z;
    how->live = magnitude(how->z) > EPS / 2;

    /* The null vectors' poles cancel their steps: u is right only if they stand at zero exactly. */
    how->d = is_hinge(at) || is_null(at) ? -(real)at.own * kind.step
                                         : greater(on_pole_grid(found->value), POLE_GRID);
    pole own = {how->live ? how->d : FAR_AWAY, how->live ? how->z * how->z : 0};
    return own;
}

FN bidiagonal_term weigh_bidiagonal(secular kind, merge_site at, const merge *how, const solution *found,
                                    real size) {
    real gathered = how->turn.r > EPS / 2 ? size : 0;
    real z = is_hinge(at)  ? how->turn.c * gathered
             : is_null(at) ? how->turn.s * gathered
             : how->live   ? signed_like(size, how->z)
                           : 0;
    bidiagonal_term term = {
        z != 0 ? how->d : FAR_AWAY, outer_entry(at, found), {z * (how->d + (real)at.own * kind.step), z}};
    return term;
}

FN void settle_bidiagonal(merge_site at, merge *how, solution *found) {
    how->own = is_hinge(at) || is_null(at) ? how->turn.c : 1;
    how->cross = is_hinge(at) ? how->turn.s : is_null(at) ? -how->turn.s : 0;
    how->factor[LEFT_SIDE] = how->factor[RIGHT_SIDE] = 0;
    if (how->live) {
        real origin = how->x.d + how->x.step;
        found->value = root(origin * origin + how->x.offset);
        how->factor[LEFT_SIDE] = how->x.offset * reciprocal(found->value);
        how->factor[RIGHT_SIDE] = how->x.offset;
    } else if (is_hinge(at)) { /* its column is negligible, and u is that of the root 0 */
        secular_root zero = {0, 0, 0};
        found->value = how->turn.r, how->x = zero, how->factor[LEFT_SIDE] = -1;
    }
}

FN bool keeps_singular_vector(merge_site at, int side, const merge *how) {
    return !how->live && !(side == LEFT_SIDE && is_hinge(at));
}

FN real mix_bidiagonal(secular kind, merge_site at, int side, const merge *how, old_line old,
                       const bidiagonal_term *term) {
    bool is_left = side == LEFT_SIDE;
    real factor = is_left ? how->factor[LEFT_SIDE] : how->factor[RIGHT_SIDE];
    real own = is_left ? 1 : how->own, cross = is_left ? 0 : how->cross;
    real gap = pole_gap(kind, (term->d - how->x.d) + old.step, how->x);
    real u = term->numerator[side] * (factor * reciprocal(gap - how->x.offset));
    if (old.is_upper && old.ends_block && is_left) u = -factor;
    if (keeps_singular_vector(at, side, how)) u = old.is_own ? own : old.ends_block ? cross : 0;
    return u;
}
