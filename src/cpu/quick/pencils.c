/* OP_PENCIL for real matrices in lanes, which stay there through every step of ops/generalized_eigh.c. The
 * build defines DTYPE, LANE_BYTES and PLANNER. */
#include "math/lane/cholesky.h"
#include "math/lane/eigh.h"
#include "math/lane/headroom.h"

#include "cpu/quick/triangles.h"
#include "cpu/runtime/job.h"

enum { A, B, VALUES, VECTORS };

static void load_symmetric(const lane_group *g, int operand, int n, real *a) {
    const int down = g->r->parameter.is_upper ? 1 : n, along = g->r->parameter.is_upper ? n : 1;
    load_matrix(g, operand, n, n, a);
    for (int i = 1; i < n; i++)
        for (int j = 0; j < i; j++) a[j * down + i * along] = a[i * down + j * along];
}

/* Gives the poison of x. With `to_diagonal`, a column need only be found down to there. L's diagonal is of
 * square roots, so their inverses are in range. */
static real solve_with(int plan, bool to_diagonal, int n, real *factor, const real *over, real *sides) {
    const lane_matrix x = {sides, n, n, n};
    real poison = splat(0);
    FOR_SLICES(x, 0, n, {
        const int rows = to_diagonal ? LESSER(round_up(left + slice.cols, DEPTH), n) : n;
        follow_plan(plan, (lane_matrix){factor, rows, rows, n}, over,
                    (lane_matrix){slice.data, rows, slice.cols, n}, &poison);
    });
    return poison;
}

/* Sorts the values, and makes the rows of `a` the columns of v, in that order. */
static void sort_into_columns(int n, real *values, const real *a, real *v, real *order) {
    for (int j = 0; j < n; j++) order[j] = splat((number)j);
    sort_with_vectors(n, values, 1, order);
    for (int j = 0; v && j < n; j++) {
        const number *from[LANES];
        IN_REGISTERS for (int lane = 0; lane < LANES; lane++) from[lane] =
            (const number *)(a + (index64)order[j][lane] * n) + lane;
        number *to = (number *)(v + j);
        for (index64 at = 0; at < n * LANES; at += LANES, to += n * LANES)
            IN_REGISTERS for (int lane = 0; lane < LANES; lane++) to[lane] = from[lane][at];
    }
}

/* Once both inputs are known to be finite, whatever else is not has overflowed. v may be NULL. */
static integer solve_pencil(int n, real *a, real *b, real *values, real *v) {
    real *over = values + n, *work = over + n, squares = splat(0), shrink = splat(1), poison = splat(0);
    integer info = lane_cholesky(n, b, over);
    for (int i = 0; i < n; i++) over[i] = 1 / b[i * n + i], squares += squares_of(i + 1, a + i * n, splat(0));
    if (any_is_extreme(squares)) {
        info = first_failure(info, is_nan(poison_of(n * n, a, splat(0))), INFO_NOT_FINITE);
        shrink = make_headroom(n * n, a);
    }
    solve_with(PLAN_LOWER, false, n, b, over, a), transpose_in_place(n, a),
        solve_with(PLAN_LOWER, true, n, b, over, a);
    scaling scale;
    const mask fails = find_eigenpairs(n, true, v, a, values, &scale, work) != 0;
    sort_into_columns(n, values, a, v, work);
    for (int i = 0; i < n; i++)
        values[i] = scale_back(scale, values[i]) * inverse_power(shrink) + 0, poison += 0 * values[i];
    if (v) transpose_in_place(n, b), poison += solve_with(PLAN_UPPER, false, n, b, over, v);
    info = first_failure(info, fails | is_nan(poison), INFO_OVERFLOW);
    if (any(info != 0)) spoil(info != 0, n, values), spoil(info != 0, v ? n * n : 0, v);
    return info;
}

/* The scratch has three matrices and some vectors. One that is not in use serves for moving. */
static void run_groups(const record *r, int64_t first, int64_t end, void *scratch) {
    const int n = (int)r->operand[A].rows;
    real *a = (real *)scratch + n * n, *b = a + n * n, *values = b + n * n,
         *v = r->operand[VECTORS].data ? scratch : NULL;
    for (; first < end; first += LANES) {
        lane_group g = {r, first, (int)LESSER(end - first, LANES), scratch};
        load_symmetric(&g, A, n, a), load_symmetric(&g, B, n, b);
        keep_fetching(plan_traffic(&g, 1, &(traffic){0}));
        store_lane_info(&g, solve_pencil(n, a, b, values, v));
        g.spare = a;
        if (r->operand[VALUES].data) store_reals(&g, VALUES, n, values);
        if (v) store_matrix(&g, VECTORS, n, n, v);
    }
}

job_planner PLANNER;

job PLANNER(const record *r) {
    const int64_t n = r->operand[A].rows;
    return (job){r->count, LANES, 5.0 * (double)(n * n * (n + 4)) * NUMBER_BYTES / LANE_BYTES,
                 (3 * n * n + 2 * n + LANE_EIGH_WORK(n)) * (int64_t)sizeof(real), run_groups};
}
