/* P, L and U by LAPACK, a matrix at a time, so that each of their entries is written once. */
#pragma once
#include "cpu/lapack/factors.h"

/* Columns `first` up to `end` of row i. */
static __attribute__((noinline)) void clear_in_row(matrix a, index64 i, index64 first, index64 end) {
    for (index64 j = first; j < end; j++) *entry(a, i, j) = constant(0);
}

/* A strip of rows at a time, while they are in the cache. */
static void store_triangles(matrix lu, matrix l, matrix u) {
    enum { STRIP = 16 };
    for (index64 top = 0; top < lu.rows; top += STRIP) {
        const index64 left = LESSER(top + STRIP, l.cols);
        copy_matrix(part_of(lu, top, 0, STRIP, left), part_of(l, top, 0, STRIP, left));
        if (top < u.rows)
            copy_matrix(part_of(lu, top, top, STRIP, u.cols), part_of(u, top, top, STRIP, u.cols));
        for (index64 i = top; i < LESSER(top + STRIP, u.rows); i++)
            clear_in_row(l, i, i + 1, l.cols), *entry(l, i, i) = constant(1), clear_in_row(u, i, 0, i);
    }
}

/* The swaps are undone, from the last, on the rows of the identity. `places` is room for those. */
static void store_permutation(const int *pivots, int steps, int *places, matrix p) {
    EACH(i, (int)p.rows) places[i] = i;
    DOWN(k, steps - 1, 0) {
        const int kept = places[k];
        places[k] = places[pivots[k] - 1], places[pivots[k] - 1] = kept;
    }
    EACH(i, (int)p.rows) clear_in_row(p, i, 0, p.cols), *entry(p, i, places[i]) = constant(1);
}

static void lu_parts_members(const record *r, int64_t first, int64_t end, void *scratch) {
    enum { A, P, L, U };
    const index64 m = r->operand[A].rows, n = r->operand[A].cols;
    const matrix lu = {scratch, m, n, 1, padded_pitch(m, sizeof(scalar))};
    int *pivots = (int *)entry(lu, 0, n);
    for (int64_t member = first; member < end; member++) {
        const int info = eliminate(member_matrix(r, A, member), lu, pivots) < 0 ? INFO_NOT_FINITE
                         : is_finite_matrix(lu)                                 ? INFO_FINE
                                                                                : INFO_OVERFLOW;
        store_info(r, member, info);
        if (info) {
            SPAN(k, P, U + 1) store_unless(true, lu, r, k, member);
            continue;
        }
        store_triangles(lu, member_matrix(r, L, member), member_matrix(r, U, member));
        store_permutation(pivots, (int)LESSER(m, n), pivots + m, member_matrix(r, P, member));
    }
}

static job plan_lu_parts(const record *r) {
    const stack *s = r->operand;
    const int64_t bytes = padded_pitch(s->rows, sizeof(scalar)) * s->cols * (int64_t)sizeof(scalar) +
                          2 * s->rows * (int64_t)sizeof(int);
    return factor_job(r, 0.005, bytes,
                      s[1].data && s[2].data && s[3].data && s->cols ? lu_parts_members : NULL);
}
