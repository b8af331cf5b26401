/* Work on single elements, for one type. The build defines DTYPE and PLANNER. */
#include "cpu/job.h"
#include "kernels/map.h"

/* `count` elements of one row, from at[k] in steps of step[k]. */
static inline __attribute__((always_inline)) void map_run(map_function function, int source, const record *r,
                                                          const index64 *at, const index64 *step,
                                                          index64 count) {
    const record local = *r; /* stores cannot alias a copy, so its fields stay in registers */
    scalar *result = r->operand[0].data;
    for (index64 j = 0; j < count; j++) {
        index64 here[MAP_OPERANDS];
        EACH(k, MAP_OPERANDS) here[k] = at[k] + j * step[k];
        result[here[0]] = map_element(function, source, &local, here);
    }
}

static void map_row(const record *r, const index64 *at, index64 count) {
    map_function function = (map_function)r->parameter[0];
    index64 step[MAP_OPERANDS];
    EACH(k, MAP_OPERANDS) step[k] = r->operand[k].col_stride;
    if (function == MAP_COPY && r->operand[1].dtype == DTYPE)
        map_run(MAP_COPY, DTYPE, r, at, step, count);
    else if (function == MAP_FILL)
        map_run(MAP_FILL, DTYPE, r, at, step, count);
    else
        map_run(function, r->operand[1].dtype, r, at, step, count);
}

static void map(const record *r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    index64 rows = r->operand[0].rows, cols = r->operand[0].cols;
    index64 member = first / cols / rows, i = first / cols % rows, j = first % cols;
    for (; first < end; member++, i = 0) {
        index64 start[MAP_OPERANDS], at[MAP_OPERANDS];
        EACH(k, MAP_OPERANDS) start[k] = member_offset(r, &r->operand[k], member);
        for (; i < rows && first < end; i++, j = 0) {
            index64 count = LESSER(cols - j, end - first);
            EACH(k, MAP_OPERANDS)
                at[k] = start[k] + i * r->operand[k].row_stride + j * r->operand[k].col_stride;
            map_row(r, at, count);
            first += count;
        }
    }
}

job_planner PLANNER;

job PLANNER(const record *r) {
    int64_t elements = r->count * r->operand[0].rows * r->operand[0].cols;
    return (job){.items = elements, .grain = 1024, .cost = 0.1 * sizeof(scalar), .run = map};
}
