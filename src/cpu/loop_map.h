/* map.h on a CPU. The items are elements. */
#pragma once
#include "cpu/job.h"
#include "kernels/map.h"

/* `count` elements of one row, from at[k] in steps of step[k]. Inlined, to be compiled for each function. */
static inline __attribute__((always_inline)) void map_run(map_function function, int source, map_inputs in,
                                                          scalar *result, const index64 *at,
                                                          const index64 *step, index64 count) {
    if (step[0] == 1 && step[1] == 1 && (step[2] == 1 || !in.b) && !in.c) {
        for (index64 j = 0; j < count; j++)
            result[at[0] + j] =
                map_element(function, source, &in, (index64[]){at[0] + j, at[1] + j, at[2] + j, 0});
        return;
    }
    for (index64 j = 0; j < count; j++) {
        index64 here[MAP_OPERANDS];
        EACH(k, MAP_OPERANDS) here[k] = at[k] + j * step[k];
        result[here[0]] = map_element(function, source, &in, here);
    }
}

static void map_row(const record *r, const index64 *at, index64 count) {
    map_function function = (map_function)r->parameter[0];
    map_inputs in = map_inputs_of(r);
    scalar *to = r->operand[0].data;
    index64 step[MAP_OPERANDS];
    EACH(k, MAP_OPERANDS) step[k] = r->operand[k].col_stride;
    switch (function == MAP_COPY && r->operand[1].dtype != DTYPE ? MAP_WHERE : function) {
    case MAP_COPY: map_run(MAP_COPY, DTYPE, in, to, at, step, count); break;
    case MAP_FILL: map_run(MAP_FILL, DTYPE, in, to, at, step, count); break;
    case MAP_ADD: map_run(MAP_ADD, DTYPE, in, to, at, step, count); break;
    case MAP_SUBTRACT: map_run(MAP_SUBTRACT, DTYPE, in, to, at, step, count); break;
    case MAP_MULTIPLY: map_run(MAP_MULTIPLY, DTYPE, in, to, at, step, count); break;
    case MAP_DIVIDE: map_run(MAP_DIVIDE, DTYPE, in, to, at, step, count); break;
    case MAP_SCALE: map_run(MAP_SCALE, DTYPE, in, to, at, step, count); break;
    default: map_run(function, r->operand[1].dtype, in, to, at, step, count);
    }
}

static void map(const record *r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    index64 rows = r->operand[0].rows, cols = r->operand[0].cols;
    index64 member = first / cols / rows, i = first / cols % rows, j = first % cols;
    for (; first < end; member++, i = 0) {
        index64 start[MAP_OPERANDS], at[MAP_OPERANDS];
        member_offsets(r, member, MAP_OPERANDS, start);
        for (; i < rows && first < end; i++, j = 0) {
            index64 count = LESSER(cols - j, end - first);
            EACH(k, MAP_OPERANDS)
                at[k] = start[k] + i * r->operand[k].row_stride + j * r->operand[k].col_stride;
            map_row(r, at, count);
            first += count;
        }
    }
}

static job plan_map(const record *r) {
    return (job){r->count * r->operand[0].rows * r->operand[0].cols, 1024, 0.1 * sizeof(scalar), 0, map};
}
