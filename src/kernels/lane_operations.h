/* Every operation that has a lane kernel. */
#pragma once
#include "kernels/cholesky_lanes.h"
#include "kernels/eigh_lanes.h"
#include "kernels/matmul_lanes.h"
#include "kernels/polar_lanes.h"
#include "kernels/qr_lanes.h"
#include "kernels/svd_lanes.h"

FN void run_lanes(op_code op, const lane_group *g, lane_shape shape, scalar *work) {
    switch (op) {
    case OP_MATMUL: matmul_lanes(g, shape, work); break;
    case OP_EIGH: eigh_lanes(g, shape, work); break;
    case OP_LU: lu_lanes(g, shape, work); break;
    case OP_CHOLESKY: cholesky_lanes(g, shape, work); break;
    case OP_QR: qr_lanes(g, shape, work); break;
    case OP_SUBSTITUTE: substitute_lanes(g, shape, work); break;
    case OP_SOLVE: solve_lanes(g, shape, false, work); break;
    case OP_INVERSE: solve_lanes(g, shape, true, work); break;
    case OP_DETERMINANT: determinant_lanes(g, shape, work); break;
    case OP_SVD: svd_lanes(g, shape, work); break;
    case OP_POLAR: polar_lanes(g, shape, work); break;
    default: break;
    }
}
