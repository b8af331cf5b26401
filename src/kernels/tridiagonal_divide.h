/* Eigenpairs of a real symmetric tridiagonal matrix by divide and conquer, an eigenpair a line, for data
 * scaled to about 1 (Cuppen 1981; Gu and Eisenstat, SIAM J. Matrix Anal. Appl. 16, 1995). QL is one long
 * recurrence that every thread would repeat; here each thread has its own work from start to end.
 *
 * Tearing out e[k] leaves T = diag(T1, T2) + |e| u u^T with u = (0, ..., 1, sign e, ..., 0). Given the
 * eigenvectors Z1 and Z2, T is similar to diag(d) + |e| z z^T, where z is the last row of Z1 and then the
 * first of Z2. Blocks of 1, 2, 4, ... lines are merged that way. A line whose z is negligible keeps its
 * eigenpair. */
#pragma once
#include "kernels/secular.h"

typedef struct eigenpair {
    real value, first, last; /* the first and last entries of its vector within its block */
    bool failed;
} eigenpair;

typedef struct ALIGNED(16) found_root {
    real pole_d;
    secular_root x;
} found_root;

typedef struct ALIGNED(2 * NUMBER_BYTES) merged_line {
    real z, edge; /* edge: the entry of its old vector in the merged block's first or last row */
} merged_line;

typedef struct ALIGNED(16) divide_memory {
    pole poles[ORDER];
    found_root roots[ORDER];
    merged_line lines[ORDER];
    /* Each line's vector within its block. The padding spreads the lines over the banks. */
    real vector[WITH_VECTORS ? ORDER : 1][ORDER / 2 + 16 / NUMBER_BYTES];
} divide_memory;

FN real significant(real e) { return magnitude(e) > EPS / 2 ? e : 0; }

/* The z for which the computed roots are exact (Loewner's formula), so that the vectors come out orthogonal:
 * z_i^2 = prod_j (x_j - d_i) / prod_(j != i) (d_j - d_i). */
FN real exact_z(const found_root *roots, int count, int own) {
    real d = roots[own].pole_d, own_step = (real)own * POLE_STEP, product = 1;
    real step = (real)own_part() * POLE_STEP - own_step;
    UNROLL_BY_4 for (int j = own_part(); j < count; j += PARTS, step += PARTS * POLE_STEP) {
        found_root found = roots[j];
        real gap = (found.pole_d - d) + step, reach = found.x.offset - above_origin(found.x, d, own_step);
        product *= j == own ? 1 : reach * reciprocal(gap);
    }
    secular_root x = roots[own].x;
    return root(line_product(product) * (x.offset - above_origin(x, d, own_step)));
}

/* Finds the line's new eigenvalue when blocks of `half` lines merge, and publishes what its vector needs.
 * Returns whether the line takes part. */
FN bool merge_values(int half, const real *e, divide_memory *m, eigenpair *pair, secular_root *x) {
    int line = own_line(), start = line & -(2 * half), own = line - start;
    bool is_upper = own < half, writes = own_part() == 0;
    real tear = significant(e[start + half - 1]), z = is_upper ? pair->last : signed_like(pair->first, tear);
    bool live = magnitude(tear * z) > EPS / 2, pending = live;

    pole own_pole = {live ? on_pole_grid(pair->value) : FAR_AWAY, live ? magnitude(tear) * z * z : 0};
    if (writes) m->poles[line] = own_pole;
    team_sync();
    *x = solve_secular(m->poles + start, 2 * half, own, &pending);
    if (!live) x->offset = 0;
    found_root found = {own_pole.d, *x};
    if (writes) m->roots[line] = found;
    team_sync();
    real size = exact_z(m->roots + start, 2 * half, own);
    merged_line merged = {live ? signed_like(size, z) : 0, is_upper ? pair->first : pair->last};
    if (writes) m->lines[line] = merged;
    team_sync();

    if (live) pair->value = x->d + (x->step + x->offset);
    pair->failed |= pending;
    return live;
}

/* A vector is dealt out among the parts once it is long enough; until then each part has all of it. */
FN bool is_dealt(int length) { return length >= RUN * PARTS; }
FN int share_of(int length) { return is_dealt(length) ? length / PARTS : length; }

/* The new vector is diag(Z1, Z2) u, normalised, where u_i = z_i / (d_i - x). `half` must be a constant. */
FN void merge_vectors(int half, const divide_memory *m, bool live, secular_root x, eigenpair *pair,
                      real *vector) {
    int line = own_line(), start = line & -(2 * half), share = WITH_VECTORS ? share_of(half) : 0;
    real square = 0, edge[2] = {0, 0}, step = -x.step;
    EACH(t, 2 * share) vector[t] = 0;
    EACH(side, 2) {
        UNROLL_BY_4 for (int k = 0; k < half; k++, step += POLE_STEP) {
            int i = start + side * half + k;
            /* The factor x.offset, the least denominator, keeps the squares in range. */
            real u = m->lines[i].z * (x.offset * reciprocal((m->poles[i].d - x.d) + step - x.offset));
            if (!live) u = i == line ? 1 : 0;
            square += u * u, edge[side] += u * m->lines[i].edge;
            EACH(t, share) vector[side * share + t] += u * m->vector[i][is_dealt(half) ? position(t) : t];
        }
    }
    real over = live ? inverse_root(square) : 1;
    pair->first = edge[0] * over, pair->last = edge[1] * over;
    EACH(t, 2 * share) vector[t] *= over;
}

FN void merge_and_keep(int half, divide_memory *m, bool live, secular_root x, eigenpair *pair) {
    real vector[GREATER(OWN / 2, RUN * PARTS)];
    merge_vectors(half, m, live, x, pair, vector);
    team_sync();
    if (WITH_VECTORS && (is_dealt(half) || own_part() == 0))
        EACH(t, 2 * share_of(half)) m->vector[own_line()][is_dealt(half) ? position(t) : t] = vector[t];
}

/* d and e (e[i] joins i and i + 1; the last is 0) are in shared memory. Gives each line an eigenvalue, in no
 * order, and its eigenvector. A line that no e joins to the others keeps its own. */
FN eigenpair tridiagonal_divide(const real *d, const real *e, divide_memory *m, real *vector) {
    int line = own_line();
    real torn = magnitude(significant(e[line])) + (line ? magnitude(significant(e[line - 1])) : 0);
    eigenpair pair = {d[line] - torn, 1, 1, false};
    if (WITH_VECTORS && own_part() == 0) m->vector[line][0] = 1;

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
