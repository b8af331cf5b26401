/* Steps of an LDL whose update of the rest is put off, so that one pass over it serves many. Entry (i, j)
 * still has to lose the sum over p of multipliers[p][i] kept[p][j]. A line, that is a row with its column, is
 * brought up to date when a step needs it, and its terms become zeros. So they need not follow the swaps.
 * Each entry loses its terms in the order of the steps, and has the bits that it would have had anyway. */
#pragma once
#include "kernels/variants.h"
#include "math/crew/ldl.h"

enum { MOST_PENDING = LDL_PENDING_BYTES / (int)sizeof(scalar) };

typedef struct pending_steps {
    scalar *multipliers, *kept; /* n for each column of L */
    int count;
} pending_steps;

/* Its entries from `first` on. */
FN void update_line(crew c, symmetric a, const pending_steps *due, int line, int first) {
    const int n = (int)a.lower.rows;
    ROLLED AMONG(c.threads, other, first, n) {
        const int i = GREATER(line, other), j = LESSER(line, other);
        scalar z = *element(a.lower, i, j);
        UNROLL_BY(8)
        for (int p = 0; p < due->count; p++)
            z = sub_product(z, due->multipliers[p * n + i], due->kept[p * n + j]);
        store_updated(a, i, j, z);
    }
    meet(c);
    AMONG(c.threads, p, 0, due->count) due->multipliers[p * n + line] = due->kept[p * n + line] = constant(0);
    meet(c);
}

/* From column k on, for as long as there is room. Gives the count then. */
FN int take_steps(crew c, symmetric a, int k, index_list pivots, pending_steps due, int *info) {
    const int n = (int)a.lower.rows;
    ROLLED while (k < n && due.count + 2 <= MOST_PENDING) {
        update_line(c, a, &due, k, k);
        const peak column = peak_of_column(c, a, k);
        ROLLED for (int turn = 0; turn < 2 && is_diagonal_small(a, k, column); turn++)
            update_line(c, a, &due, turn ? column.index : k + 1, k + 1);
        const int order = take_ldl_step(c, a, k, column, pivots, due.kept + due.count * n, info);
        AMONG(c.threads, i, k + order, n) /* each thread has just written these */
            for (int p = 0; p < order; p++)
                due.multipliers[(due.count + p) * n + i] = *element(a.lower, i, k + p);
        meet(c);
        k += order, due.count += order;
    }
    return due.count;
}

/* A warp updates a square as wide as itself, as far as that is in the triangle. */
FN void update_patch(symmetric a, const pending_steps *due, int top, int left) {
    enum { IN_FLIGHT = 32 / (int)sizeof(scalar) };
    const int n = (int)a.lower.rows, i = top + warp_lane();
    if (i >= n) return;
    scalar multipliers[MOST_PENDING];
    EACH(p, MOST_PENDING) multipliers[p] = p < due->count ? due->multipliers[p * n + i] : constant(0);
    ROLLED for (int j = left; j < left + WARP && j <= i; j += IN_FLIGHT) {
        scalar z[IN_FLIGHT];
        EACH(t, IN_FLIGHT) z[t] = j + t <= i ? *element(a.lower, i, j + t) : constant(0);
        const scalar *kept = due->kept + j;
        EACH(p, MOST_PENDING) {
            EACH(t, IN_FLIGHT)
                if (p < due->count && j + t <= i) z[t] = sub_product(z[t], multipliers[p], kept[t]);
            kept += n;
        }
        EACH(t, IN_FLIGHT)
            if (j + t <= i) store_updated(a, i, j + t, z[t]);
    }
}
