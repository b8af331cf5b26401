/* Statuses, and the NaN that goes with them, a matrix a lane.
 *
 * A lane is a GPU's thread, or one slot of a CPU's vectors. The functions of this folder that start with
 * `lane_` are whole operations: they take row-major matrices of any content, screen and scale them, and give
 * the status, with NaN in the results of a failure. A GPU needs their sizes to be constants, so that loops
 * unroll and arrays stay in registers. */
#pragma once
#include "math/scalar/scaling.h"

FN real poison_of(int count, const scalar *z, real poison) {
    EACH(i, count) poison = poisoned(poison, z[i]);
    return poison;
}

FN void spoil(mask failed, int count, scalar *z) {
    EACH(i, count) z[i] = choose(failed, not_a_scalar(), plain_zero(z[i]));
}

FN integer with_poison(real poison, integer info) {
    return choose_integer(is_nan(poison), splat_integer(INFO_NOT_FINITE), info);
}

FN integer first_failure(integer info, mask fails, int step) {
    return choose_integer(info == 0, choose_integer(fails, splat_integer(step), info), info);
}
