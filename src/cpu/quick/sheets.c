/* Factorisations of real matrices that are too large, or too few, for the lanes. The build defines DTYPE,
 * LANE_BYTES and PLANNER. */
#include "cpu/quick/sheet_factors.h"
#include "cpu/runtime/job.h"

#define BY_CREWS PLANNER_OF(lapack, DTYPE, _crews)
#define BY_GETRF PLANNER_OF(lapack, DTYPE, _lu)
#define BY_POTRF PLANNER_OF(lapack, DTYPE, _cholesky)
job_planner PLANNER, BY_CREWS, BY_GETRF, BY_POTRF;

static job careful_job(const record *r) {
    return (r->op == OP_LU ? BY_GETRF : r->op == OP_CHOLESKY ? BY_POTRF : BY_CREWS)(r);
}

/* Stores nothing unless it was sound. */
static bool factor_member(const record *r, int64_t member, const sheet *s) {
    enum { A, FACTOR, INDICES, RANK };
    const stack *o = r->operand;
    int *indices = (int *)column_of(s, s->end + SPARE_COLUMNS), rank = 0;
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
    const sheet s = sheet_at(scratch, r->operand[0].rows, r->op != OP_LU);
    for (; first < end; first++)
        if (!factor_member(r, first, &s)) careful_job(r).run(r, first, first + 1, scratch);
}

job PLANNER(const record *r) {
    const sheet s = sheet_at(NULL, r->operand[0].rows, r->op != OP_LU);
    const double n = s.n, cost = n * n * (1 + n * NUMBER_BYTES / (16 * LANE_BYTES)) * (s.is_lower ? 1 : 2);
    const int64_t bytes = s.pitch * (s.end + SPARE_COLUMNS + 1) * NUMBER_BYTES;
    return (job){r->count, 1, cost, larger(bytes, careful_job(r).scratch_bytes), factor_members};
}
