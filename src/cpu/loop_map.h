/* OP_MAP on a CPU. The items are elements. */
#pragma once
#include "cpu/loop_tiles.h"
#include "cpu/runtime/job.h"
#include "kernels/elements/map_functions.h"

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
    map_function function = (map_function)r->parameter.map.function;
    map_inputs in = map_inputs_of(r);
    scalar *to = r->operand[0].data;
    index64 step[MAP_OPERANDS];
    EACH(k, MAP_OPERANDS) step[k] = r->operand[k].col_stride;
    if (!IS_INTEGER && function == MAP_COPY && r->operand[1].dtype == (1 ^ DTYPE)) { /* the other precision */
        for (index64 j = 0; j < count; j++)
            to[at[0] + j * step[0]] = converted(1 ^ DTYPE, r->operand[1].data, at[1] + j * step[1]);
        return;
    }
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

/* The maps that have a loop of their own above gain by pieces only in some layouts. */
static bool suits_pieces(const record *r) {
    const map_function function = (map_function)r->parameter.map.function;
    const int source = r->operand[1].dtype;
    if (function == MAP_WHERE || function == MAP_COPY) return source == REAMS_INT32 || source == DTYPE;
    return function >= MAP_NEGATIVE || (function >= MAP_ADD && function <= MAP_DIVIDE && !IS_COMPLEX);
}

static bool has_own_loop(const record *r) {
    return r->parameter.map.function < MAP_NEGATIVE && r->parameter.map.function != MAP_WHERE &&
           r->operand[1].dtype == DTYPE;
}

static bool goes_in_pieces(const record *r) {
    const stack *s = r->operand;
    if (r->parameter.map.function >= MAP_NEGATIVE) return true;
    if (!suits_pieces(r) || s->col_stride != 1) return false;
    const bool has_one_number = s[2].data && s[1].col_stride + s[2].col_stride == 1;
    return has_own_loop(r) ? has_one_number && s->cols >= 2 * PIECE : s->cols >= 32;
}

static bool goes_in_tiles(const record *r, int64_t elements) {
    return elements >= 4 * PIECE && r->operand[0].cols <= (has_own_loop(r) ? 9 : PIECE / 4) &&
           suits_pieces(r) && has_dense_lines(r);
}

static void map(const record *r, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    index64 rows = r->operand[0].rows, cols = r->operand[0].cols;
    index64 member = first / cols / rows, i = first / cols % rows, j = first % cols;
    const bool in_pieces = goes_in_pieces(r);
    for (; first < end; member++, i = 0) {
        index64 start[MAP_OPERANDS], at[MAP_OPERANDS];
        member_offsets(r, member, MAP_OPERANDS, start);
        for (; i < rows && first < end; i++, j = 0) {
            index64 count = LESSER(cols - j, end - first);
            EACH(k, MAP_OPERANDS)
                at[k] = start[k] + i * r->operand[k].row_stride + j * r->operand[k].col_stride;
            in_pieces ? map_in_pieces(r, at, count) : map_row(r, at, count);
            first += count;
        }
    }
}

static job plan_map(const record *r) {
    const bool is_elementary = r->parameter.map.function >= MAP_EXP && r->parameter.map.function <= MAP_ATAN2;
    const double cost = !is_elementary ? 0.1 * sizeof(scalar) : IS_COMPLEX ? 30 : 0.3 * sizeof(scalar);
    const int64_t elements = r->count * r->operand[0].rows * r->operand[0].cols;
    if (goes_in_tiles(r, elements))
        return (job){elements, 1024, GREATER(cost, 1), sizeof(tiling), map_in_tiles};
    return (job){elements, 1024, cost, 0, map};
}
