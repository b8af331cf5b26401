/* The status of a substitution that takes its triangle in parts, in either order. */
#pragma once
#include "kernels/member_matrix.h"
#include "math/warp/simt.h"

/* Each lane gives how far from the end of the part's n rows it has first seen a zero, or else 0. */
FN void report_zero_pivot(const record *r, index64 member, int n, unsigned from_end) {
    from_end = group_max(from_end, WARP);
    int *info = info_of(r, member), step = (int)r->launch.first_row + n - (int)from_end + 1;
    if (from_end && thread_index() == 0 && (*info == INFO_FINE || *info > step)) *info = step;
}
