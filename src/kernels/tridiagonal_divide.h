/* Eigenpairs of a real symmetric tridiagonal matrix by divide and conquer, an eigenpair a line, for data
 * scaled to about 1 (Cuppen 1981; Gu and Eisenstat, SIAM J. Matrix Anal. Appl. 16, 1995). QL is one long
 * recurrence that every thread would repeat; here each thread has its own work from start to end.
 *
 * Tearing out e[k] leaves T = diag(T1, T2) + |e| u u^T with u = (0, ..., 1, sign e, ..., 0). Given the
 * eigenvectors Z1 and Z2, T is similar to diag(d) + |e| z z^T, where z is the last row of Z1 and then the
 * first of Z2. Blocks of 1, 2, 4, ... lines are merged that way. A line whose z is negligible keeps its
 * eigenpair. */
#pragma once
enum { SQUARED_POLES = 0 };
#include "kernels/secular.h"
#include "kernels/team_basis.h"

typedef struct eigenpair {
    real value, first, last; /* the first and last entries of its vector within its block */
    bool failed;
} eigenpair;

typedef struct ALIGNED(2 * NUMBER_BYTES) merged_line {
    real z, edge; /* edge: the entry of its old vector in the merged block's first or last row */
} merged_line;

typedef struct ALIGNED(16) divide_memory {
    secular_memory secular;
    merged_line lines[ORDER];
    basis z;
} divide_memory;

FN real significant(real e) { return magnitude(e) > EPS / 2 ? e : 0; }

/* Finds the line's new eigenvalue when blocks of `half` lines merge, and publishes what its vector needs.
 * Returns whether the line takes part. */
FN bool merge_values(int half, const real *e, divide_memory *m, eigenpair *pair, secular_root *x) {
    int line = own_line(), start = line & -(2 * half), own = line - start;
    bool is_upper = own < half, writes = own_part() == 0;
    real tear = significant(e[start + half - 1]), z = is_upper ? pair->last : signed_like(pair->first, tear);
    bool live = magnitude(tear * z) > EPS / 2;

    pole own_pole = {live ? on_pole_grid(pair->value) : FAR_AWAY, live ? magnitude(tear) * z * z : 0};
    real size = find_roots(&m->secular, 2 * half, own_pole, x, &pair->failed);
    merged_line merged = {live ? signed_like(size, z) : 0, is_upper ? pair->first : pair->last};
    if (writes) m->lines[line] = merged;
    team_sync();

    if (live) pair->value = x->d + (x->step + x->offset);
    return live;
}

/* The new vector is diag(Z1, Z2) u, normalised, where u_i = z_i / (d_i - x). `half` must be a constant. */
FN void merge_vectors(int half, const divide_memory *m, bool live, secular_root x, eigenpair *pair,
                      real *vector) {
    int line = own_line(), start = line & -(2 * half), share = share_of(half);
    real square = 0, edge[2] = {0, 0}, step = -x.step;
    EACH(t, 2 * share) vector[t] = 0;
    EACH(side, 2) {
        UNROLL_BY_4 for (int k = 0; k < half; k++, step += POLE_STEP) {
            int i = start + side * half + k;
            /* The factor x.offset, the least denominator, keeps the squares in range. */
            real u = m->lines[i].z * (x.offset * reciprocal((m->secular.poles[i].d - x.d) + step - x.offset));
            if (!live) u = i == line ? 1 : 0;
            square += u * u, edge[side] += u * m->lines[i].edge;
            add_old_vector(&m->z, half, i, u, vector + side * share);
        }
    }
    real over = live ? inverse_root(square) : 1;
    pair->first = edge[0] * over, pair->last = edge[1] * over;
    EACH(t, 2 * share) vector[t] *= over;
}

FN void merge_and_keep(int half, divide_memory *m, bool live, secular_root x, eigenpair *pair) {
    real vector[KEPT_SHARE];
    merge_vectors(half, m, live, x, pair, vector);
    keep_vector(&m->z, half, vector);
}

/* d and e (e[i] joins i and i + 1; the last is 0) are in shared memory. Gives each line an eigenvalue, in no
 * order, and its eigenvector. A line that no e joins to the others keeps its own. */
FN eigenpair tridiagonal_divide(const real *d, const real *e, divide_memory *m, real *vector) {
    int line = own_line();
    real torn = magnitude(significant(e[line])) + (line ? magnitude(significant(e[line - 1])) : 0);
    eigenpair pair = {d[line] - torn, 1, 1, false};
    if (WITH_VECTORS && own_part() == 0) m->z.vector[line][0] = 1;

    secular_root x;
    bool live = false;
    ROLLED for (int half = 1;; half *= 2) {
        live = merge_values(half, e, m, &pair, &x);
        if (half == ORDER / 2) break;
        if (half == 1) merge_and_keep(1, m, live, x, &pair);
        if (half == 2) merge_and_keep(2, m, live, x, &pair);
        if (half == 4 && ORDER > 8) merge_and_keep(4, m, live, x, &pair);
        if (half == 8 && ORDER > 16) merge_and_keep(8, m, live, x, &pair);
        if (half == 16 && ORDER > 32) merge_and_keep(16, m, live, x, &pair);
        if (half == 32 && ORDER > 64) merge_and_keep(32, m, live, x, &pair);
    }
    if (WITH_VECTORS) merge_vectors(ORDER / 2, m, live, x, &pair, vector);
    return pair;
}
