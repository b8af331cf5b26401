/* The quick lane kernels of pivoted.h and explicit.h, for one real type and instruction set. A member for
 * which they are not sound is done again alone, by the careful code. The build defines DTYPE, LANE_BYTES and
 * PLANNER. */
#include "cpu/quick/explicit.h"
#include "cpu/quick/soundness.h"
#include "cpu/runtime/job.h"
#include "kernels/lane/group.h"

#define BY_CREWS PLANNER_OF(lapack, DTYPE, _crews)
#define BY_LAPACK PLANNER_OF(lapack, DTYPE, _explicit)
job_planner PLANNER, BY_CREWS, BY_LAPACK;

static job careful_job(const record *r) { return (is_for_crews(r->op) ? BY_CREWS : BY_LAPACK)(r); }

static void store_lower(const lane_group *g, int n, real *a) {
    EACH(i, n)
        SPAN(j, i + 1, n) a[i * n + j] = splat(0);
    store_matrix(g, 1, n, n, a);
}

static mask factor_semidefinite(const lane_group *g, int n, real *a, real *work) {
    enum { NEW_ORDER = 2, RANK };
    const crew_parameters *p = &g->r->parameter.crew;
    const stack *ranks = &g->r->operand[RANK];
    integer order[LANE_LARGEST], rank;
    const mask is_sound = quick_pivoted_cholesky(n, p->atol, p->rtol, a, order, &rank, work);
    store_lower(g, n, a), lane_store_integers(g, NEW_ORDER, n, order);
    EACH(lane, g->count) ((index64 *)ranks->data)[member_offset(g->r, ranks, g->first + lane)] = rank[lane];
    return is_sound;
}

static mask run_group(const lane_group *g, real *a) {
    const int m = (int)g->r->operand[0].rows, n = (int)g->r->operand[0].cols;
    real *work = a + m * n;
    mask is_sound;
    load_matrix(g, 0, m, n, a);
    if (g->r->op == OP_SEMIDEFINITE) return factor_semidefinite(g, n, a, work);
    if (g->r->op == OP_LDL) {
        integer pivots[LANE_LARGEST];
        EACH(i, n) pivots[i] = splat_integer(0), work[n + i] = splat(0);
        is_sound = quick_ldl(n, a, pivots, work);
        store_lower(g, n, a), lane_store_integers(g, 2, n, pivots);
    } else if (g->r->op == OP_CHOLESKY_INVERSE) {
        is_sound = quick_cholesky_inverse(n, a, work);
        store_matrix(g, 1, n, n, a);
    } else {
        const int count = (int)g->r->operand[1].rows;
        load_matrix(g, 1, count, 1, work);
        is_sound = quick_reflectors(m, n, count, a, work, work + n);
        store_matrix(g, 2, m, n, a);
    }
    return is_sound;
}

/* The scratch has room for moving, the matrix and two vectors; or the careful code's. */
static void run_groups(const record *r, int64_t first, int64_t end, void *scratch) {
    for (; first < end; first += LANES) {
        const lane_group g = {r, first, (int)LESSER(end - first, LANES), scratch};
        const mask is_sound = run_group(&g, (real *)scratch + r->operand[0].rows * r->operand[0].cols);
        store_lane_info(&g, splat_integer(INFO_FINE));
        for (int lane = 0; any(is_not(is_sound)) && lane < g.count; lane++)
            if (!is_sound[lane]) careful_job(r).run(r, first + lane, first + lane + 1, scratch);
    }
}

job PLANNER(const record *r) {
    const int64_t m = r->operand[0].rows, n = r->operand[0].cols;
    return (job){r->count, LANES, (double)(m * n * (n + 8)) * NUMBER_BYTES / (2 * LANE_BYTES),
                 larger(2 * (m + 1) * n * (int64_t)sizeof(real), careful_job(r).scratch_bytes), run_groups};
}
