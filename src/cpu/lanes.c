/* The lane kernels for one type and instruction set. The build defines DTYPE, LANE_BYTES and PLANNER. */
#include "cpu/lookahead.h"
#include "cpu/runtime/job.h"
#include "kernels/lane/lane_operations.h"

static lane_shape shape_of(const record *r) {
    lane_shape shape = {(int)r->operand[0].rows, (int)r->operand[0].cols, (int)r->operand[1].cols, 0};
    for (int k = 0; k < RECORD_OPERANDS; k++) shape.wanted |= (r->operand[k].data != NULL) << k;
    return shape;
}

static int side_of(lane_shape shape) { return GREATER(GREATER(shape.rows, shape.cols), shape.sides); }

/* At orders 3 and 4 the loops would cost more than the arithmetic, so the commonest calls are compiled apart.
 * Returns whether this is one. */
FN bool run_square(op_code op, const lane_group *g, lane_shape shape, int n, scalar *restrict work) {
    if (IS_COMPLEX || LANE_BYTES == 16 || shape.rows != n || shape.cols != n) return false;
    if (op == OP_MATMUL || op == OP_QR || op == OP_SOLVE) {
        if (op == OP_MATMUL && shape.sides == n)
            return matmul_lanes(g, (lane_shape){n, n, n, shape.wanted}, work), true;
        if (op == OP_QR && shape.sides == n)
            return store_lane_info(g, qr_lanes(g, (lane_shape){n, n, n, shape.wanted}, work)), true;
        if (op == OP_SOLVE && shape.sides == 1)
            return store_lane_info(g, solve_lanes(g, (lane_shape){n, n, 1, shape.wanted}, work)), true;
        return false;
    }
    if (op == OP_SUBSTITUTE) return false;
    run_lanes(op, g, (lane_shape){n, n, shape.sides, shape.wanted}, work);
    return true;
}

/* Three functions, since the compiler's time grows faster than their length. */
static __attribute__((noinline)) bool run_order_3(const lane_group *g, lane_shape shape, scalar *work) {
    return run_square(g->r->op, g, shape, 3, work);
}

static __attribute__((noinline)) bool run_order_4(const lane_group *g, lane_shape shape, scalar *work) {
    return run_square(g->r->op, g, shape, 4, work);
}

static void fetch_group(const record *r, int64_t first) {
    EACH(k, 2) {
        if (r->scratch || r->written >> k & 1) continue;
        lookahead input = look_ahead(r, k, COMPONENTS * NUMBER_BYTES, first, LANES, 1);
        fetch_share(&input);
    }
}

static void run_groups(const record *r, int64_t first, int64_t end, void *scratch) {
    lane_shape shape = shape_of(r);
    scalar *restrict work = (scalar *)scratch + side_of(shape) * side_of(shape);
    for (; first < end; first += LANES) {
        lane_group group = {r, first, (int)LESSER(end - first, LANES), scratch};
        fetch_group(r, first + LANES);
        bool done = shape.rows == 3 ? run_order_3(&group, shape, work)
                                    : shape.rows == 4 && run_order_4(&group, shape, work);
        if (!done) run_lanes(r->op, &group, shape, work);
    }
}

job_planner PLANNER;

job PLANNER(const record *r) {
    static const double cubic_cost[OP_COUNT] = {
        [OP_MATMUL] = 0.5,    [OP_EIGH] = 4, [OP_SVD] = 8,          [OP_POLAR] = 9, [OP_LU] = 1,
        [OP_CHOLESKY] = 0.5,  [OP_QR] = 2,   [OP_SUBSTITUTE] = 0.5, [OP_SOLVE] = 1, [OP_INVERSE] = 2,
        [OP_DETERMINANT] = 1, [OP_EXPM] = 4, [OP_LU_PARTS] = 2};
    int64_t side = side_of(shape_of(r));
    return (job){.items = r->count,
                 .grain = LANES,
                 .cost = cubic_cost[r->op] * (double)(side * side * (side + 4)) * COMPONENTS * NUMBER_BYTES /
                         LANE_BYTES,
                 .scratch_bytes = (LANE_WORK(side) + side * side) * (int64_t)sizeof(scalar),
                 .run = run_groups};
}
