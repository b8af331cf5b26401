/* Solves with the triangles in a tile. Each warp takes its own right-hand sides, SIDES at a time. */
#pragma once
#include "kernels/divisor.h"
#include "kernels/member_matrix.h"
#include "kernels/row_tile.h"

/* NaN unless all of a member is finite. */
FN real poison_in(strided b) {
    real poison = 0;
    EACH(u, LINES)
        for (index64 j = own_part(); row_of(u) < b.rows && j < b.cols; j += PARTS)
            poison = poisoned(poison, *element(b, row_of(u), j));
    return poison;
}

/* The rows of the input that the swaps bring to a thread's own. With no pivots, those themselves. */
FN void find_sources(int n, const int *pivots, int *source) {
    EACH(u, LINES) source[u] = row_of(u);
    UNROLL_BY_4 for (int k = pivots ? n - 1 : -1; k >= 0; k--) EACH(u, LINES) source[u] =
        source[u] == k           ? pivots[k]
        : source[u] == pivots[k] ? k
                                 : source[u];
}

/* Takes x_k times its factors from the rows that are still open. Row k is in the given line. */
FN void take_solved(int k, int line, bool upper, bool unit, divisor d, const scalar *factor,
                    scalar (*x)[SIDES]) {
    scalar solved[SIDES];
    EACH(c, SIDES) solved[c] = x[line][c];
    if (!unit)
        EACH(c, SIDES) solved[c] = divided(solved[c], d);
    EACH(c, SIDES) solved[c] = from_holder(solved[c], k);
    SPAN(u, upper ? 0 : line, upper ? line + 1 : LINES)
        if (u != line || (upper ? row_of(u) < k : row_of(u) > k))
            EACH(c, SIDES) x[u][c] = sub_product(x[u][c], factor[u], solved[c]);
}

/* A row's entries of x stand still once their step has come, and are divided at the end. For one right-hand
 * side reading the triangle is most of the work, so it is read a window at a time. */
FN void sweep_triangle(int n, const tile *a, bool upper, int plan, scalar (*x)[SIDES]) {
    enum { AT_ONCE = SIDES == 1 ? WINDOW : 1 };
    const bool unit = plan & (upper ? PLAN_UPPER_UNIT : PLAN_LOWER_UNIT);
    EACH(turn, LINES) {
        const int line = upper ? LINES - 1 - turn : turn, i = row_of(line);
        const int count = (LESSER(n - line * DEPTH, (int)DEPTH) + AT_ONCE - 1) / AT_ONCE;
        const scalar diagonal = upper && plan & PLAN_MIRROR ? conjugate(a->at[i][i]) : a->at[i][i];
        const divisor d = make_divisor(unit ? constant(1) : diagonal);
        ROLLED for (int group = 0; group < count; group++) {
            const int base = line * DEPTH + (upper ? count - 1 - group : group) * AT_ONCE;
            scalar factor[AT_ONCE][LINES];
            SPAN(u, upper ? 0 : line, upper ? line + 1 : LINES)
                EACH(s, AT_ONCE)
                    factor[s][u] = AT_ONCE == 1 ? a->at[row_of(u)][base]
                                                : ((const window *)&a->at[row_of(u)][base])->at[s];
            EACH(step, AT_ONCE) {
                const int s = upper ? AT_ONCE - 1 - step : step;
                if (base + s < n) take_solved(base + s, line, upper, unit, d, factor[s], x);
            }
        }
        EACH(c, SIDES) x[line][c] = divided(x[line][c], d);
    }
}

/* Follows a plan, whose upper triangle the tile must hold even if it is mirrored. conj(A) x = b is solved as
 * A conj(x) = conj(b). */
FN void substitute_all(strided b, strided out, int plan, const int *pivots, bool stores, bool failed,
                       const tile *a) {
    const int n = (int)b.rows;
    int source[LINES];
    find_sources(n, pivots, source);
    ROLLED for (index64 left = (index64)own_part() * SIDES; left < b.cols; left += (index64)PARTS * SIDES) {
        scalar x[LINES][SIDES];
        EACH(u, LINES)
            EACH(c, SIDES) {
                x[u][c] = row_of(u) < n && left + c < b.cols
                              ? *element(b, plan & PLAN_SWAPS_LAST ? row_of(u) : source[u], left + c)
                              : constant(0);
                if (plan & PLAN_CONJUGATE) x[u][c] = conjugate(x[u][c]);
            }
        if (plan & PLAN_LOWER) sweep_triangle(n, a, false, plan, x);
        if (plan & PLAN_UPPER) sweep_triangle(n, a, true, plan, x);
        EACH(u, LINES)
            EACH(c, SIDES)
                if (stores && row_of(u) < n && left + c < b.cols)
                    *element(out, plan & PLAN_SWAPS_LAST ? source[u] : row_of(u), left + c) =
                        failed                  ? not_a_scalar()
                        : plan & PLAN_CONJUGATE ? conjugate(x[u][c])
                                                : x[u][c];
    }
}
