/* Lane kernels keep a whole matrix in each lane: a GPU's thread, or one slot of a CPU's vectors. The device
 * supplies `lane_group`, the members that go together, and moves them:
 *
 *   lane_load(group, operand, rows, cols, components, real *to)      row-major; components: 1 real, 2 complex
 *   lane_store(group, operand, rows, cols, components, const real *from)
 *   lane_load_integers(group, operand, count, integer *to)
 *   lane_store_integers(group, operand, count, const integer *from)
 */
#pragma once
#include "math/scalar/real.h"

/* Constant on a GPU and for the smallest sizes on a CPU, so that loops unroll. */
typedef struct lane_shape {
    int rows, cols; /* of the first operand */
    int sides;      /* columns of the second, where there is one */
    int wanted;     /* a bit for each operand that is present */
} lane_shape;

FN bool is_wanted(lane_shape shape, int operand) { return shape.wanted >> operand & 1; }

#ifdef LANE_BYTES
#define LANE_LARGEST 128
#include "kernels/lane/group_vector.h"
#elif defined IN_ROUTINE
#define LANE_LARGEST 32
#include "kernels/lane/group_local.h"
#else
#define LANE_LARGEST 8
#include "kernels/lane/group_warp.h"
#endif

FN void load_matrix(const lane_group *g, int operand, int rows, int cols, scalar *to) {
    lane_load(g, operand, rows, cols, COMPONENTS, (real *)to);
}

FN void store_matrix(const lane_group *g, int operand, int rows, int cols, const scalar *from) {
    lane_store(g, operand, rows, cols, COMPONENTS, (const real *)from);
}

FN void store_reals(const lane_group *g, int operand, int count, const real *from) {
    lane_store(g, operand, count, 1, 1, from);
}

FN void store_lane_info(const lane_group *g, integer info) { lane_store_integers(g, INFO_OPERAND, 1, &info); }
