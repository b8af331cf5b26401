/* crew_operations.h on a CPU, a member at a time. */
#pragma once
#include "cpu/runtime/job.h"
#include "kernels/crew/crew_operations.h"

static void crew_members(const record *r, int64_t first, int64_t end, void *scratch) {
    for (int64_t member = first; member < end; member++)
        run_crew_on_member(r->op, (crew){1}, r, member, scratch);
}

static job plan_crews(const record *r) {
    const stack *a = &r->operand[0];
    const double depth = r->op == OP_LDL || r->op == OP_SEMIDEFINITE ? (double)r->operand[1].cols : 0;
    return (job){r->count, 1, 20 + (double)a->rows * (8 + (double)a->cols * (1 + depth / 16)),
                 crew_work(r->op, a->rows) * (int64_t)sizeof(scalar), crew_members};
}
