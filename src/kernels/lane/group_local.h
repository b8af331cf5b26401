/* In a fused kernel, a record's operands are the thread's own row-major arrays. The record and the copies are
 * all known when it is compiled, and come to nothing. */
#pragma once
#include "core/record.h"
#include "math/scalar/real.h"

typedef struct lane_group {
    const record *r;
} lane_group;

FN void lane_load(const lane_group *g, int operand, int rows, int cols, int components, real *to) {
    EACH(x, rows * cols * components) to[x] = ((const real *)g->r->operand[operand].data)[x];
}

FN void lane_store(const lane_group *g, int operand, int rows, int cols, int components, const real *from) {
    EACH(x, rows * cols * components) ((real *)g->r->operand[operand].data)[x] = from[x];
}

FN void lane_load_integers(const lane_group *g, int operand, int count, integer *to) {
    EACH(i, count) to[i] = ((const int *)g->r->operand[operand].data)[i];
}

FN void lane_store_integers(const lane_group *g, int operand, int count, const integer *from) {
    EACH(i, count) ((int *)g->r->operand[operand].data)[i] = from[i];
}
