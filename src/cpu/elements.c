/* The operations that plain loops run, for one type. The build defines DTYPE and PLANNER. */
#include "cpu/loop_map.h"
#include "cpu/loop_matmul.h"
#include "cpu/loop_sum.h"

job_planner PLANNER;

job PLANNER(const record *r) {
    return r->op == OP_SUM ? plan_sum(r) : r->op == OP_MATMUL ? plan_loop_matmul(r) : plan_map(r);
}
