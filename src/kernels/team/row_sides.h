/* A row team's right-hand sides pass straight through its registers, SIDES at a time for each warp. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/team/row_team.h"
#include "math/team/substitute.h"

/* Follows a plan. conj(A) x = b is solved as A conj(x) = conj(b). Returns NaN unless the thread's part of x
 * is finite. */
FN real substitute_all(strided b, strided out, int plan, const int *pivots, bool stores, bool failed,
                       tile a) {
    const team t = own_team();
    const int n = (int)b.rows;
    int source[LINES];
    real poison = 0;
    find_sources(t, n, pivots, source);
    ROLLED for (index64 left = (index64)own_warp(t) * SIDES; left < b.cols; left += (index64)PARTS * SIDES) {
        share x;
        EACH(u, LINES)
            EACH(c, SIDES) {
                x[u][c] = row_of(t, u) < n && left + c < b.cols
                              ? *element(b, plan & PLAN_SWAPS_LAST ? row_of(t, u) : source[u], left + c)
                              : constant(0);
                if (plan & PLAN_CONJUGATE) x[u][c] = conjugate(x[u][c]);
            }
        sweep_triangles(t, n, a, plan, SIDES, x);
        EACH(u, LINES)
            EACH(c, SIDES) poison = poisoned(poison, x[u][c]);
        EACH(u, LINES)
            EACH(c, SIDES)
                if (stores && row_of(t, u) < n && left + c < b.cols)
                    *element(out, plan & PLAN_SWAPS_LAST ? source[u] : row_of(t, u), left + c) =
                        failed                  ? not_a_scalar()
                        : plan & PLAN_CONJUGATE ? conjugate(x[u][c])
                                                : x[u][c];
    }
    return poison;
}
