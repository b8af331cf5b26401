/* Finding the first zero among a triangle's divisors, which are in the order of its steps. */
#pragma once
#include "kernels/blocked/triangle.h"
#include "kernels/member_matrix.h"
#include "math/scalar/divisor.h"
#include "math/warp/simt.h"

/* The first in the matrix's own order, as its distance from the end; or else 0. Each warp finds it. */
FN unsigned zero_from_end(const triangle *t, const divisor *diagonal) {
    const int n = (int)t->a.rows;
    unsigned from_end = 0;
    for (int k = warp_lane(); k < n; k += WARP)
        if (rough_size(diagonal[k].value) == 0)
            from_end = GREATER(from_end, (unsigned)(t->is_upper ? k + 1 : n - k));
    return group_max(from_end, WARP);
}

/* For one of the triangles on a matrix's diagonal, which may come in either order. */
FN void report_zero(const record *r, index64 member, const triangle *t, const divisor *diagonal) {
    if (t->is_unit) return;
    const int zero = step_from_end(t->a.rows, zero_from_end(t, diagonal)),
              step = (int)r->launch.first_row + zero;
    int *info = info_of(r, member);
    if (zero && thread_index() == 0 && (*info == INFO_FINE || *info > step)) *info = step;
}
