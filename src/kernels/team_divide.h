/* Divide and conquer by a team, a solution a line: blocks of 1, 2, 4, ... lines are merged. QL is one long
 * recurrence that every thread would repeat; here each thread has its own work from start to end. It follows
 * tridiagonal_merge.h or bidiagonal_merge.h, and the including file defines WITH_VECTORS. */
#pragma once
#include "kernels/merge.h"
#include "kernels/team_basis.h"

/* Four at a time would be no faster, and much slower to compile. */
#ifdef __CUDACC__
#define UNROLL_BY_2 _Pragma("unroll 2")
#else
#define UNROLL_BY_2
#endif

enum { BASES = SQUARED_POLES + 1 }; /* the last is the one that `solution` follows */

typedef struct ALIGNED(16) divide_memory {
    pole poles[ORDER];
    found_root roots[ORDER];
    merged_line lines[ORDER];
    real passed[SQUARED_POLES ? ORDER : 1]; /* between the two null vectors of a bidiagonal */
    basis sides[BASES];
} divide_memory;

FN merge_site site_of(int half) {
    int line = own_line(), hinge = (line & -(2 * half)) + half - 1;
    merge_site at = {line, line & (2 * half - 1), hinge, hinge + half, hinge + half < ORDER - 1};
    return at;
}

/* Finds the line's new value when blocks of `half` lines merge, and publishes what vectors need. */
FN void merge_values(int half, const real *d, const real *e, divide_memory *m, merge *how, solution *found) {
    merge_site at = site_of(half);
    int start = at.line - at.own;
    bool writes = own_part() == 0;
    joint between = {0, e[at.hinge], 0, 0};
    if (SQUARED_POLES) {
        if (writes) m->passed[at.line] = inner_entry(at, found);
        team_sync();
        between.d = d[at.hinge], between.upper = m->passed[at.hinge], between.lower = m->passed[at.last];
    }
    pole own_pole = pose_merge(at, between, found, how);
    if (writes) m->poles[at.line] = own_pole;
    team_sync();

    found_root own_root = find_root(m->poles + start, 2 * half, at.own, &found->failed);
    how->x = own_root.x;
    if (writes) m->roots[at.line] = own_root;
    team_sync();

    merged_line merged =
        weigh_line(at, how, found, exact_z(m->roots + start, 2 * half, weighed_by(at) - start));
    if (writes) m->lines[at.line] = merged;
    team_sync();
    settle_merge(at, how, found);
}

/* The line's new vector on one side. `half` must be a constant. */
FN void merge_vectors(int half, int side, const divide_memory *m, const merge *how, solution *found,
                      real *vector) {
    merge_site at = site_of(half);
    int share = share_of(half);
    real square = 0, edge[2] = {0, 0}, step = -how->x.step;
    EACH(t, 2 * share) vector[t] = 0;
    EACH(block, 2) {
        UNROLL_BY_2 for (int k = 0; k < half; k++, step += POLE_STEP) {
            int i = at.hinge + 1 + (block - 1) * half + k;
            old_line old = {&m->poles[i], &m->lines[i], step, i == at.line, k == half - 1, block == 0};
            real u = mix_entry(at, side, how, old);
            square += u * u, edge[block] += u * m->lines[i].edge;
            add_old_vector(&m->sides[side], half, i, u, vector + block * share);
        }
    }
    real over = keeps_length(at, side, how) ? 1 : inverse_root(square);
    if (side == BASES - 1) found->first = edge[0] * over, found->last = edge[1] * over;
    EACH(t, 2 * share) vector[t] *= over;
}

FN void merge_and_keep(int half, divide_memory *m, const merge *how, solution *found) {
    real vector[KEPT_SHARE];
    SPAN(side, WITH_VECTORS ? 0 : BASES - 1, BASES) {
        merge_vectors(half, side, m, how, found, vector);
        keep_vector(&m->sides[side], half, vector);
    }
}

/* d and e (e[i] joins lines i and i + 1; the last is 0) are in shared memory. From the line's solution as a
 * block of one, whose first vector is `sign`, finds its value in the whole, in no order, and the last merge,
 * from which merge_vectors(ORDER / 2, ...) makes its vectors. A line whose row and column are zero, at either
 * end of the matrix, keeps its own unit vectors. */
FN void team_divide(const real *d, const real *e, real sign, divide_memory *m, merge *how, solution *found) {
    if (WITH_VECTORS && own_part() == 0)
        EACH(side, BASES) m->sides[side].vector[own_line()][0] = side == 0 ? sign : 1;
    ROLLED for (int half = 1;; half *= 2) {
        merge_values(half, d, e, m, how, found);
        if (half == ORDER / 2) return;
        if (half == 1) merge_and_keep(1, m, how, found);
        if (half == 2) merge_and_keep(2, m, how, found);
        if (half == 4 && ORDER > 8) merge_and_keep(4, m, how, found);
        if (half == 8 && ORDER > 16) merge_and_keep(8, m, how, found);
        if (half == 16 && ORDER > 32) merge_and_keep(16, m, how, found);
        if (half == 32 && ORDER > 64) merge_and_keep(32, m, how, found);
    }
}
