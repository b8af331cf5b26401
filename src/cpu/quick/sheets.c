/* Factorisations and substitution for matrices that are too large, or too few, for the lanes. The build
 * defines DTYPE, LANE_BYTES and PLANNER. */
#include "cpu/quick/sheet_factors.h"
#include "cpu/quick/strips.h"
#include "cpu/runtime/job.h"

job_planner PLANNER, FLOATING(crews), IN_LAPACK(lu), IN_LAPACK(cholesky), IN_LAPACK(substitute);

static job careful_job(const record *r) {
    static job_planner *const planners[][4] = {
        {IN_LAPACK(lu)}, {IN_LAPACK(cholesky)}, {IN_LAPACK(substitute)}, {FLOATING(crews)}};
    return planners[r->op == OP_LU           ? 0
                    : r->op == OP_CHOLESKY   ? 1
                    : r->op == OP_SUBSTITUTE ? 2
                                             : 3][r->dtype](r);
}

static sheet sheet_for(const record *r, void *scratch) {
    return sheet_at(scratch, r->operand[0].rows, r->dtype == DTYPE ? 1 : 2, r->op != OP_LU);
}

/* Stores nothing unless it was sound. */
static bool factor_member(const record *r, int64_t member, const sheet *s) {
    enum { A, FACTOR, INDICES, RANK };
    const stack *o = r->operand;
    int *indices = (int *)column_of(s, s->width + SPARE_COLUMNS), rank = 0;
    index64 at[4];
    member_offsets(r, member, 4, at), load_sheet(s, &o[A], at[A]);
    if (r->op == OP_SEMIDEFINITE ? (rank = pivoted_cholesky_of_sheet(s, &r->parameter.crew, indices)) < 0
        : r->op == OP_LDL        ? !ldl_of_sheet(s, indices)
        : r->op == OP_LU         ? !lu_of_sheet(s, indices)
                                 : !cholesky_of_sheet(s))
        return false;
    if (o[FACTOR].data) store_sheet(s, &o[FACTOR], at[FACTOR]);
    for (int i = 0; o[INDICES].data && i < s->n; i++)
        ((int *)o[INDICES].data)[at[INDICES] + i * o[INDICES].row_stride] = indices[i];
    if (o[RANK].data) ((index64 *)o[RANK].data)[at[RANK]] = rank;
    return store_info(r, member, INFO_FINE), true;
}

static void factor_members(const record *r, int64_t first, int64_t end, void *scratch) {
    const sheet s = sheet_for(r, scratch);
    for (; first < end; first++)
        if (!factor_member(r, first, &s)) careful_job(r).run(r, first, first + 1, scratch);
}

/* Gives whether it has stored every column. */
static bool substitute_member(const record *r, int64_t member, void *scratch) {
    index64 at[FACTOR_STATUS_OPERAND + 1];
    strip_system s;
    member_offsets(r, member, COUNT_OF(at), at);
    return open_system(r, at, scratch, &s) && solve_by_strips(r, at, &s);
}

/* The careful code stores every column. The sound ones are then found again, so that a bad one does not
 * change their bits. */
static void substitute_members(const record *r, int64_t first, int64_t end, void *scratch) {
    for (; first < end; first++)
        if (substitute_member(r, first, scratch))
            store_info(r, first, INFO_FINE);
        else
            careful_job(r).run(r, first, first + 1, scratch), substitute_member(r, first, scratch);
}

static job plan_strips(const record *r) {
    const int64_t n = r->operand[0].rows, parts = r->dtype == DTYPE ? 1 : 2;
    const double cost =
        100 + 0.3 * (double)(n * (n + 16) * parts) * (double)divide_up(r->operand[1].cols * parts, LANES);
    return (job){r->count, 1, cost, larger(strip_bytes(n), careful_job(r).scratch_bytes), substitute_members};
}

job PLANNER(const record *r) {
    if (r->op == OP_SUBSTITUTE) return plan_strips(r);
    const sheet s = sheet_for(r, NULL);
    const double n = s.n, cost = n * n * s.parts * (1 + n * s.parts * NUMBER_BYTES / (16 * LANE_BYTES)) *
                                 (s.is_lower ? 1 : 2);
    const int64_t bytes = s.pitch * (s.width + SPARE_COLUMNS + 1) * NUMBER_BYTES;
    return (job){r->count, 1, cost, larger(bytes, careful_job(r).scratch_bytes), factor_members};
}
