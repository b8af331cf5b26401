/* The operations that plain loops run, for one type. The build defines DTYPE and PLANNER. */
#include "cpu/loop_map.h"
#include "cpu/loop_matmul.h"
#include "cpu/loop_sum.h"

job_planner PLANNER;

job PLANNER(const record *r) {
    return r->op == OP_SUM ? plan_sum(r) : r->op == OP_MATMUL ? plan_loop_matmul(r) : plan_map(r);
}

#if DTYPE <= 1
#define JOINED(a, b) a##b
#define ON_ARRAYS(planner) JOINED(planner, _on_arrays)

void ON_ARRAYS(PLANNER)(map_function function, int count, const void *x, const void *y, void *to) {
    map_arrays(function, count, x, y, to);
}
#endif
