#pragma once
#include "kernels/member_matrix.h"

/* For OP_RANK_SVD, by the singular values in that operand. It leaves room for rounding, and for a rule with
 * no tolerance. A member that has failed has no doubt left either. */
FN bool has_clear_rank(const record *r, int values, index64 member) {
    const rank_parameters *rule = &r->parameter.rank;
    const index64 n = r->operand[values].rows;
    const double largest = *real_entry(r, values, member, 0), least = *real_entry(r, values, member, n - 1);
    return is_nan((real)least) ||
           least > 2 * (rule->atol + (rule->rtol + (double)n * EPS) * largest) + LEAST_NORMAL;
}
