/* Singular triplets of a real upper bidiagonal matrix by divide and conquer, a triplet a line, for entries
 * scaled to about 1 (Gu and Eisenstat, SIAM J. Matrix Anal. Appl. 16, 1995).
 *
 * A block of 1, 2, 4, ... columns goes without its last row, which joins it to the next block. So it has a
 * null vector, which its last line holds; only the matrix's last block is square. In the singular bases of
 * two blocks, the row that joins them becomes z^T and the rest diag(d). One rotation gathers the weight of
 * both null vectors in the first, the hinge, and leaves the second null. The other singular values are then
 * the roots of 1 + sum z_i^2 / (d_i^2 - x^2), with v_i = z_i / (d_i^2 - x^2) and u_i = d_i v_i, or -1 at the
 * hinge. A line whose z is negligible keeps its triplet. */
#pragma once
enum { SQUARED_POLES = 1 };
#include "kernels/plane_rotation.h"
#include "kernels/secular.h"
#include "kernels/team_basis.h"

enum { LEFT_SIDE, RIGHT_SIDE };

typedef struct triplet {
    real value, first, last; /* the first and last entries of its right vector within its block */
    bool failed;
} triplet;

typedef struct ALIGNED(16) merged_line {
    real d, edge;      /* edge: the entry of its old right vector in the merged block's first or last row */
    real numerator[2]; /* of u_i and v_i */
} merged_line;

typedef struct ALIGNED(16) divide_memory {
    secular_memory secular;
    merged_line lines[ORDER];
    real z[ORDER];
    basis sides[2];
} divide_memory;

/* What a line's new vectors are made from. */
typedef struct merge {
    bool live;
    secular_root x;
    real factor[2]; /* multiplies u or v, so that its squares stay in range */
    real own,
        cross; /* if it is not live: the shares of its own old right vector, and of the other null one */
} merge;

FN int hinge_of(int half) { return (own_line() & -(2 * half)) + half - 1; }

/* Finds the line's new singular value when blocks of `half` lines merge, and publishes what vectors need. */
FN merge merge_values(int half, const real *d, const real *e, divide_memory *m, triplet *found) {
    int line = own_line(), hinge = hinge_of(half), last = hinge + half, own = line & (2 * half - 1);
    bool has_null = last < ORDER - 1, is_hinge = line == hinge, is_null = line == last && has_null;
    real z = line <= hinge ? d[hinge] * found->last : e[hinge] * found->first;
    if (own_part() == 0) m->z[line] = z;
    team_sync();
    real upper = m->z[hinge], lower = has_null ? m->z[last] : 0;
    rotation turn = make_rotation(magnitude(upper), lower, lower * lower < LEAST_NORMAL / EPS);
    turn.c = signed_like(turn.c, upper);
    if (is_hinge || is_null) z = is_hinge ? turn.r : 0;

    /* The null vectors' poles cancel their steps: u is right only if they stand at zero exactly. */
    merge result = {magnitude(z) > EPS / 2};
    real at = is_hinge || is_null ? -(real)own * POLE_STEP : greater(on_pole_grid(found->value), POLE_GRID);
    pole own_pole = {result.live ? at : FAR_AWAY, result.live ? z * z : 0};
    real size = find_roots(&m->secular, 2 * half, own_pole, &result.x, &found->failed);
    if (is_hinge && own_part() == 0) m->z[line] = result.live ? size : 0;
    team_sync();

    z = is_hinge      ? turn.c * m->z[hinge]
        : is_null     ? turn.s * m->z[hinge]
        : result.live ? signed_like(size, z)
                      : 0;
    merged_line merged = {z != 0 ? at : FAR_AWAY,
                          line <= hinge ? found->first : found->last,
                          {z * (at + (real)own * POLE_STEP), z}};
    if (own_part() == 0) m->lines[line] = merged;
    team_sync();

    result.own = is_hinge || is_null ? turn.c : 1, result.cross = is_hinge ? turn.s : is_null ? -turn.s : 0;
    if (result.live) {
        real origin = result.x.d + result.x.step;
        found->value = root(origin * origin + result.x.offset);
        result.factor[LEFT_SIDE] = result.x.offset * reciprocal(found->value);
        result.factor[RIGHT_SIDE] = result.x.offset;
    } else if (is_hinge) { /* its column is negligible, and u is that of the root 0 */
        secular_root zero = {0, 0, 0};
        found->value = turn.r, result.x = zero, result.factor[LEFT_SIDE] = -1;
    }
    return result;
}

/* The line's new vector on one side. `half` must be a constant. */
FN void merge_vectors(int half, int side, const divide_memory *m, const merge *how, triplet *found,
                      real *vector) {
    int line = own_line(), hinge = hinge_of(half), share = share_of(half);
    bool is_left = side == LEFT_SIDE, is_kept = !how->live && !(is_left && line == hinge);
    real factor = is_left ? how->factor[LEFT_SIDE] : how->factor[RIGHT_SIDE];
    real square = 0, edge[2] = {0, 0}, step = -how->x.step;
    real own = is_left ? 1 : how->own, cross = is_left ? 0 : how->cross;
    EACH(t, 2 * share) vector[t] = 0;
    EACH(block, 2) {
        UNROLL_BY_4 for (int k = 0; k < half; k++, step += POLE_STEP) {
            int i = hinge + 1 + (block - 1) * half + k;
            real gap = pole_gap((m->lines[i].d - how->x.d) + step, how->x);
            real u = m->lines[i].numerator[side] * (factor * reciprocal(gap - how->x.offset));
            if (block == 0 && k == half - 1 && is_left) u = -factor;
            if (is_kept) u = i == line ? own : k == half - 1 ? cross : 0;
            square += u * u, edge[block] += u * m->lines[i].edge;
            add_old_vector(&m->sides[side], half, i, u, vector + block * share);
        }
    }
    real over = is_kept ? 1 : inverse_root(square);
    if (!is_left) found->first = edge[0] * over, found->last = edge[1] * over;
    EACH(t, 2 * share) vector[t] *= over;
}

FN void merge_and_keep(int half, divide_memory *m, const merge *how, triplet *found) {
    real vector[KEPT_SHARE];
    SPAN(side, WITH_VECTORS ? LEFT_SIDE : RIGHT_SIDE, 2) {
        merge_vectors(half, side, m, how, found, vector);
        keep_vector(&m->sides[side], half, vector);
    }
}

/* d and e (e[i] lies right of d[i]; the last is 0) are in shared memory. Gives each line a singular value, in
 * no order, and the last merge, from which merge_vectors(ORDER / 2, ...) makes either of its vectors. A line
 * whose row and column are zero, at either end of the matrix, keeps its own unit vectors. */
FN triplet bidiagonal_divide(const real *d, const real *e, divide_memory *m, merge *how) {
    int line = own_line();
    real corner = line == ORDER - 1 ? d[line] : 0;
    triplet found = {magnitude(corner), 1, 1, false};
    if (WITH_VECTORS && own_part() == 0)
        m->sides[LEFT_SIDE].vector[line][0] = signed_like(1, corner),
        m->sides[RIGHT_SIDE].vector[line][0] = 1;

    ROLLED for (int half = 1;; half *= 2) {
        *how = merge_values(half, d, e, m, &found);
        if (half == ORDER / 2) return found;
        if (half == 1) merge_and_keep(1, m, how, &found);
        if (half == 2) merge_and_keep(2, m, how, &found);
        if (half == 4 && ORDER > 8) merge_and_keep(4, m, how, &found);
        if (half == 8 && ORDER > 16) merge_and_keep(8, m, how, &found);
        if (half == 16 && ORDER > 32) merge_and_keep(16, m, how, &found);
        if (half == 32 && ORDER > 64) merge_and_keep(32, m, how, &found);
    }
}
