/* crew_operations.h on a CPU, a member at a time. The build defines DTYPE and PLANNER. */
#include "cpu/runtime/job.h"
#include "kernels/crew/crew_operations.h"

/* Along one batch axis, the operands only step on. */
static void crew_members(const record *r, int64_t first, int64_t end, void *scratch) {
    strided operand[RECORD_OPERANDS];
    int64_t step[RECORD_OPERANDS];
    EACH(k, RECORD_OPERANDS) step[k] = r->operand[k].batch_stride[0] * reams_dtype_size(r->operand[k].dtype);
    for (int64_t member = first; member < end; member++) {
        if (member == first || r->batch_dims > 1)
            EACH(k, RECORD_OPERANDS) operand[k] = crew_operand(r, k, member);
        else
            EACH(k, RECORD_OPERANDS)
                operand[k].data = (scalar *)((uintptr_t)operand[k].data + (uintptr_t)step[k]);
        run_crew(r->op, (crew){1}, &r->parameter.crew, operand, scratch);
    }
}

job_planner PLANNER;

job PLANNER(const record *r) {
    const stack *a = &r->operand[0];
    const double depth = r->op == OP_LDL || r->op == OP_SEMIDEFINITE ? (double)r->operand[1].cols : 0;
    return (job){r->count, 1, 20 + (double)a->rows * (8 + (double)a->cols * (1 + depth / 16)),
                 crew_work(r->op, a->rows) * (int64_t)sizeof(scalar), crew_members};
}
