/* The exponential of real matrices, one at a time, with our own products. The build defines DTYPE, PLANNER,
 * and MULTIPLY as the prefix of those. */
#undef LANE_BYTES /* the rest is plain loops, which the compiler puts in vectors */
#include "cpu/exponential.h"

#include "cpu/planners.h"

#define BY_ROWS PLANNER_OF(MULTIPLY, DTYPE, _of_squares)
square_product BY_ROWS;
job_planner PLANNER;

static void run_members(const record *r, int64_t first, int64_t end, void *scratch) {
    exponentiate_members(r, first, end, scratch, BY_ROWS);
}

job PLANNER(const record *r) { return exponential_job(r, run_members); }
