/* Every operation that has a lane kernel. */
#pragma once
#include "kernels/eigh_lanes.h"
#include "kernels/matmul_lanes.h"

FN void run_lanes(op_code op, const lane_group *g, lane_shape shape, scalar *work) {
    switch (op) {
    case OP_MATMUL: matmul_lanes(g, shape, work); break;
    case OP_EIGH: eigh_lanes(g, shape, work); break;
    default: break;
    }
}
