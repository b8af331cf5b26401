/* The lane operations, on a local record. */
#pragma once
#define IN_ROUTINE
#include "kernels/fused/local_record.h"
#include "kernels/lane/lane_operations.h"

/* The scalars of workspace that any of them may use. */
#define LOCAL_WORK(rows, cols, sides) (3 * ((rows) + (cols)) * ((cols) + (sides) + 2))

FN void run_local_lanes(const record *r, op_code op, int rows, int cols, int sides, int wanted,
                        scalar *work) {
    const lane_group group = {r};
    const lane_shape shape = {rows, cols, sides, wanted};
    run_lanes(op, &group, shape, work);
}
