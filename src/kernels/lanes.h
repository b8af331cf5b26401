/* Lane kernels keep a whole matrix in each lane: a GPU's thread, or one slot of a CPU's vectors. The device
 * supplies `lane_group`, the members that go together, and moves them:
 *
 *   lane_load(group, operand, rows, cols, components, real *to)      row-major; components: 1 real, 2 complex
 *   lane_store(group, operand, rows, cols, components, transposed, const real *from)
 *   lane_load_integers(group, operand, count, integer *to)
 *   lane_store_integers(group, operand, count, const integer *from)
 */
#pragma once
#include "kernels/real.h"

/* Constant on a GPU and for the smallest sizes on a CPU, so that loops unroll. */
typedef struct lane_shape {
    int rows, cols; /* of the first operand */
    int sides;      /* columns of the second, where there is one */
    int wanted;     /* a bit for each operand that is present */
} lane_shape;

FN bool is_wanted(lane_shape shape, int operand) { return shape.wanted >> operand & 1; }

/* The scalars of workspace that any lane kernel may use when no extent passes `side`. */
#define LANE_WORK(side) (3 * (side) * (side) + 6 * (side))

#ifdef LANE_BYTES
#define LANE_LARGEST 128
#include "kernels/lanes_vector.h"
#else
#define LANE_LARGEST 8
#include "kernels/lanes_warp.h"
#endif

FN void load_matrix(const lane_group *g, int operand, int rows, int cols, scalar *to) {
    lane_load(g, operand, rows, cols, COMPONENTS, (real *)to);
}

FN void store_matrix(const lane_group *g, int operand, int rows, int cols, const scalar *from) {
    lane_store(g, operand, rows, cols, COMPONENTS, false, (const real *)from);
}

/* `from` holds one column after another. */
FN void store_columns(const lane_group *g, int operand, int rows, int cols, const scalar *from) {
    lane_store(g, operand, rows, cols, COMPONENTS, true, (const real *)from);
}

FN void store_reals(const lane_group *g, int operand, int count, const real *from) {
    lane_store(g, operand, count, 1, 1, false, from);
}

FN void store_lane_info(const lane_group *g, integer info) { lane_store_integers(g, INFO_OPERAND, 1, &info); }
