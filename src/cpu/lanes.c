/* The lane kernels for one type and instruction set. The build defines DTYPE, LANE_BYTES and PLANNER. */
#include "cpu/job.h"
#include "kernels/lane_operations.h"

static lane_shape shape_of(const record *r) {
    lane_shape shape = {(int)r->operand[0].rows, (int)r->operand[0].cols, (int)r->operand[1].cols, 0};
    for (int k = 0; k < RECORD_OPERANDS; k++) shape.wanted |= (r->operand[k].data != NULL) << k;
    return shape;
}

static int side_of(lane_shape shape) { return GREATER(GREATER(shape.rows, shape.cols), shape.sides); }

/* The second operand's columns in the commonest call of order n, which is compiled apart for small n. */
FN int usual_sides(op_code op, lane_shape shape, int n) {
    return op == OP_SOLVE || op == OP_SUBSTITUTE ? 1 : op == OP_MATMUL || op == OP_QR ? n : shape.sides;
}

FN bool is_square(op_code op, lane_shape shape, int n) {
    return shape.rows == n && shape.cols == n && shape.sides == usual_sides(op, shape, n);
}

FN lane_shape square(op_code op, lane_shape shape, int n) {
    return (lane_shape){n, n, usual_sides(op, shape, n), shape.wanted};
}

FN void run_groups(op_code op, const record *r, int64_t first, int64_t end, scalar *scratch) {
    lane_shape shape = shape_of(r);
    int side = side_of(shape);
    scalar *restrict work = scratch + side * side;
    for (; first < end; first += LANES) {
        lane_group group = {r, first, (int)LESSER(end - first, LANES), (real *)scratch};
        /* At these sizes the loops would cost more than the arithmetic. */
        if (is_square(op, shape, 3) && !IS_COMPLEX)
            run_lanes(op, &group, square(op, shape, 3), work);
        else if (is_square(op, shape, 4) && !IS_COMPLEX)
            run_lanes(op, &group, square(op, shape, 4), work);
        else
            run_lanes(op, &group, shape, work);
    }
}

static void eigh(const record *r, int64_t first, int64_t end, void *s) {
    run_groups(OP_EIGH, r, first, end, s);
}

static void matmul(const record *r, int64_t first, int64_t end, void *s) {
    run_groups(OP_MATMUL, r, first, end, s);
}

static void lu(const record *r, int64_t first, int64_t end, void *s) { run_groups(OP_LU, r, first, end, s); }

static void cholesky(const record *r, int64_t first, int64_t end, void *s) {
    run_groups(OP_CHOLESKY, r, first, end, s);
}

static void qr(const record *r, int64_t first, int64_t end, void *s) { run_groups(OP_QR, r, first, end, s); }

static void substitute(const record *r, int64_t first, int64_t end, void *s) {
    run_groups(OP_SUBSTITUTE, r, first, end, s);
}

static void solve(const record *r, int64_t first, int64_t end, void *s) {
    run_groups(OP_SOLVE, r, first, end, s);
}

static void invert(const record *r, int64_t first, int64_t end, void *s) {
    run_groups(OP_INVERSE, r, first, end, s);
}

static void det(const record *r, int64_t first, int64_t end, void *s) {
    run_groups(OP_DETERMINANT, r, first, end, s);
}

static void svd(const record *r, int64_t first, int64_t end, void *s) {
    run_groups(OP_SVD, r, first, end, s);
}

static void polar(const record *r, int64_t first, int64_t end, void *s) {
    run_groups(OP_POLAR, r, first, end, s);
}

job_planner PLANNER;

job PLANNER(const record *r) {
    static const struct {
        void (*run)(const record *r, int64_t first, int64_t end, void *scratch);
        double cubic_cost;
    } kernels[OP_COUNT] = {
        [OP_MATMUL] = {matmul, 0.5}, [OP_EIGH] = {eigh, 4},
        [OP_SVD] = {svd, 8},         [OP_POLAR] = {polar, 9},
        [OP_LU] = {lu, 1},           [OP_CHOLESKY] = {cholesky, 0.5},
        [OP_QR] = {qr, 2},           [OP_SUBSTITUTE] = {substitute, 0.5},
        [OP_SOLVE] = {solve, 1},     [OP_INVERSE] = {invert, 2},
        [OP_DETERMINANT] = {det, 1},
    };

    int64_t side = side_of(shape_of(r));
    return (job){.items = r->count,
                 .grain = LANES,
                 .cost = kernels[r->op].cubic_cost * (double)(side * side * (side + 4)) * COMPONENTS *
                         NUMBER_BYTES / LANE_BYTES,
                 .scratch_bytes = (LANE_WORK(side) + side * side) * (int64_t)sizeof(scalar),
                 .run = kernels[r->op].run};
}
