/* Quick lane kernels for symmetric and banded matrices and for packed factors, for one real type and
 * instruction set. A member for which they are not sound is done again alone, by the careful code. The build
 * defines DTYPE, LANE_BYTES and PLANNER. */
#include "cpu/quick/explicit.h"
#include "cpu/quick/ldl.h"
#include "cpu/quick/moves.h"
#include "cpu/quick/semidefinite.h"
#include "cpu/quick/tridiagonal.h"
#include "cpu/runtime/job.h"

#define BY_CREWS PLANNER_OF(crews, DTYPE, )
#define BY_LAPACK PLANNER_OF(lapack, DTYPE, _explicit)
#define BY_COLUMNS PLANNER_OF(lapack, DTYPE, _ldl_solve)
job_planner PLANNER, BY_CREWS, BY_LAPACK, BY_COLUMNS;

static job careful_job(const record *r) {
    return (is_for_crews(r->op) ? BY_CREWS : r->op == OP_LDL_SOLVE ? BY_COLUMNS : BY_LAPACK)(r);
}

/* Comes after the results are stored, and stores the statuses. */
static void redo_unsound(const lane_group *g, mask is_sound) {
    store_success(g);
    for (int lane = 0; any(is_not(is_sound)) && lane < g->count; lane++)
        if (!is_sound[lane]) careful_job(g->r).run(g->r, g->first + lane, g->first + lane + 1, g->spare);
}

/* ---- Factors, and what they stand for ---- */

static mask run_ldl(const quick_group *g, lane_matrix a, traffic *memory) {
    enum { FACTORS = 1, PIVOTS };
    integer pivots[LANE_LARGEST];
    const mask is_sound = quick_ldl(a, pivots, end_of(a), memory);
    store_lower(g, FACTORS, a), lane_store_integers(&g->lanes, PIVOTS, a.rows, pivots);
    return is_sound;
}

static mask run_pivoted_cholesky(const quick_group *g, lane_matrix a, traffic *memory) {
    enum { FACTOR = 1, NEW_ORDER, RANK };
    const record *r = g->lanes.r;
    const stack *ranks = &r->operand[RANK];
    integer order[LANE_LARGEST], rank;
    const mask is_sound = quick_pivoted_cholesky(a, &r->parameter.crew, order, &rank, end_of(a), memory);
    store_lower(g, FACTOR, a), lane_store_integers(&g->lanes, NEW_ORDER, a.rows, order);
    for (int lane = 0; lane < g->lanes.count; lane++)
        ((index64 *)ranks->data)[member_offset(r, ranks, g->lanes.first + lane)] = rank[lane];
    return is_sound;
}

static mask run_cholesky_inverse(const quick_group *g, lane_matrix a, traffic *memory) {
    enum { INVERSE = 1 };
    const mask is_sound = quick_cholesky_inverse(a, memory);
    return store_large(g, INVERSE, a), is_sound;
}

static mask run_reflectors(const quick_group *g, lane_matrix a, traffic *memory) {
    enum { TAU = 1, Q };
    const int count = (int)g->lanes.r->operand[TAU].rows;
    load_matrix(&g->lanes, TAU, count, 1, end_of(a));
    const mask is_sound = quick_reflectors(a, count, end_of(a), memory);
    return store_large(g, Q, a), is_sound;
}

/* ---- Solutions ---- */

FN mask is_finite_column(lane_matrix x, int c) {
    real poison = splat(0);
    for (int i = 0; i < x.rows; i++) poison += 0 * *entry(x, i, c);
    return poison == 0;
}

/* A column that is not finite sends its member to the careful code, but the other columns keep their bits. */
static void settle_solutions(const quick_group *g, int operand, lane_matrix x, mask has_sound_matrix) {
    mask is_sound = has_sound_matrix;
    for (int c = 0; c < x.cols; c++) is_sound &= is_finite_column(x, c);
    store_matrix(&g->lanes, operand, x.rows, x.cols, x.data), redo_unsound(&g->lanes, is_sound);
    if (x.cols == 1 || !any(is_not(is_sound))) return;
    load_matrix(&g->lanes, operand, x.rows, x.cols, g->room);
    for (int c = 0; c < x.cols; c++) {
        const mask keeps = has_sound_matrix & is_finite_column(x, c);
        for (int i = 0; i < x.rows; i++) {
            const real careful = g->room[i * x.cols + c];
            *entry(x, i, c) = choose(keeps & (careful == careful), *entry(x, i, c), careful);
        }
    }
    store_matrix(&g->lanes, operand, x.rows, x.cols, x.data);
}

static void run_ldl_solve(const quick_group *g, lane_matrix a, traffic *memory) {
    enum { PIVOTS = 1, B, X };
    const int n = a.rows, sides = (int)g->lanes.r->operand[B].cols;
    mask starts_pair[LANE_LARGEST];
    integer far[LANE_LARGEST];
    const ldl_factors f = {a, starts_pair, far, end_of(a)};
    real *column = f.below + n;
    const lane_matrix x = {column + n, n, sides, sides};
    lane_load_integers(&g->lanes, PIVOTS, n, far), load_matrix(&g->lanes, B, n, sides, x.data);
    const mask is_sound = unpack_blocks(f);
    for (int c = 0; c < sides; c++) {
        for (int i = 0; i < n; i++) column[i] = *entry(x, i, c);
        quick_ldl_solve(f, column, memory);
        for (int i = 0; i < n; i++) *entry(x, i, c) = column[i];
    }
    settle_solutions(g, X, x, is_sound);
}

static void run_tridiagonal(const quick_group *g, real *work) {
    enum { B, DIAGONAL, BELOW, ABOVE, X };
    const int n = (int)g->lanes.r->operand[B].rows, sides = (int)g->lanes.r->operand[B].cols;
    const bands a = {work, work + n, work + 2 * n};
    const lane_matrix x = {work + 3 * n, n, sides, sides};
    load_matrix(&g->lanes, B, n, sides, x.data), load_matrix(&g->lanes, DIAGONAL, n, 1, a.diagonal);
    if (n > 1)
        load_matrix(&g->lanes, BELOW, n - 1, 1, a.below), load_matrix(&g->lanes, ABOVE, n - 1, 1, a.above);
    a.below[n - 1] = a.above[n - 1] = splat(0);
    settle_solutions(g, X, x, quick_tridiagonal(a, x));
}

/* ---- A job ---- */

/* In reals, for the largest operand. */
static int64_t room_for(const record *r) {
    return r->operand[0].rows * larger(r->operand[0].cols, r->operand[2].cols) + r->operand[0].rows;
}

/* The scratch has the careful code's, which also serves for moving; and then ours. */
static int64_t spare_for(const record *r) {
    return larger(2 * room_for(r), divide_up(careful_job(r).scratch_bytes, sizeof(real)));
}

static void run_group(const quick_group *g, real *work) {
    const record *r = g->lanes.r;
    const lane_matrix a = matrix_at(work, (int)r->operand[0].rows, (int)r->operand[0].cols, false);
    traffic memory;
    plan_traffic(&g->lanes, a.cols, &memory);
    load_large(g, 0, a, r->op != OP_REFLECTORS);
    switch (r->op) {
    case OP_LDL: redo_unsound(&g->lanes, run_ldl(g, a, &memory)); break;
    case OP_SEMIDEFINITE: redo_unsound(&g->lanes, run_pivoted_cholesky(g, a, &memory)); break;
    case OP_CHOLESKY_INVERSE: redo_unsound(&g->lanes, run_cholesky_inverse(g, a, &memory)); break;
    case OP_REFLECTORS: redo_unsound(&g->lanes, run_reflectors(g, a, &memory)); break;
    default: run_ldl_solve(g, a, &memory);
    }
}

static void run_groups(const record *r, int64_t first, int64_t end, void *scratch) {
    real *spare = scratch, *room = spare + room_for(r), *work = spare + spare_for(r);
    for (; first < end; first += LANES) {
        const quick_group g = {{r, first, (int)LESSER(end - first, LANES), spare}, room};
        r->op == OP_TRIDIAGONAL ? run_tridiagonal(&g, work) : run_group(&g, work);
    }
}

job PLANNER(const record *r) {
    const int64_t m = r->operand[0].rows, n = r->operand[0].cols;
    const int64_t sides = r->op == OP_LDL_SOLVE ? r->operand[2].cols : 0;
    const int64_t depth = r->op == OP_TRIDIAGONAL ? 16 : sides ? 8 * sides : n + 8;
    return (job){r->count, LANES, (double)(m * n * depth) * NUMBER_BYTES / (2 * LANE_BYTES),
                 (spare_for(r) + m * (n + sides + 3)) * (int64_t)sizeof(real),
                 careful_job(r).run ? run_groups : NULL};
}
