/* The memory that a crew takes, for the code that provides it. */
#pragma once
#include "core/record.h"
#include "math/scalar/portable.h"

/* In scalars, by the rows of the first operand. */
FN index64 crew_work(op_code op, index64 rows) {
    return rows * (op == OP_TRIDIAGONAL ? 3 : op == OP_LDL ? 2 : op == OP_SEMIDEFINITE ? 1 : 0);
}

/* On a GPU, the workspace of crews that stay off the chip. */
enum { CREW_WORK_OPERAND = INFO_OPERAND - 1 };

/* Those on the chip work in copies of their outputs, but for a rank and the status. Such a copy takes this
 * many scalars. Its rows are an odd number apart, and so lie in different banks. */
FN index64 room_on_chip(const record *r, int k) {
    const stack *s = &r->operand[k];
    const bool is_int64 = s->dtype == 5;
    return r->written >> k & 1 && k != INFO_OPERAND && !is_int64 ? s->rows * (s->cols | 1) : 0;
}
