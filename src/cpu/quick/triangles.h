/* Solving with the triangles that a plan names, and no pivots. Sums take their terms in the order of
 * math/lane/substitute.h. */
#pragma once
#include "cpu/quick/lu.h"
#include "math/scalar/triangles.h"

/* Whatever is not finite reaches the row that is found last. */
FN void follow_plan(int plan, lane_matrix a, const real *over, lane_matrix slice, real *poison) {
    if (plan & PLAN_LOWER)
        FOR_PANELS(a, a.cols, substitute_down(slice, panel, k, NULL, plan & PLAN_LOWER_UNIT ? NULL : over));
    if (plan & PLAN_UPPER)
        FOR_PANELS_BACKWARDS(a, a.cols, substitute_up(slice, panel, k, plan & PLAN_UPPER_UNIT ? NULL : over));
    EACH(c, slice.cols) *poison += 0 * *entry(slice, plan & PLAN_UPPER ? 0 : a.rows - 1, c);
}

FN mask quick_triangles(int plan, lane_matrix a, real *over, lane_matrix x, traffic *memory) {
    mask is_sound = everywhere(true);
    real poison = splat(0);
    for (int i = 0; plan_reads(plan, 0, 0) && i < a.rows; i++)
        over[i] = 1 / *entry(a, i, i), is_sound &= is_moderate(magnitude(*entry(a, i, i)));
    for (int i = 0; plan & PLAN_MIRROR && i < a.rows; i++)
        for (int j = i + 1; j < a.cols; j++) *entry(a, i, j) = *entry(a, j, i);
    FOR_SLICES(x, 0, x.cols, (keep_fetching(memory), follow_plan(plan, a, over, slice, &poison)));
    return is_sound & (poison == 0);
}
