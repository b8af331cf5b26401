/* What blocked algorithms are written in: parts of each member of a stack, and their products. */
#pragma once
#include "cuda/staging/staging.h"

static inline stack rest(stack a, int64_t top, int64_t left) {
    return part(a, top, left, a.rows - top, a.cols - left);
}

/* c <- alpha a b + beta c. It does nothing if any extent is 0. */
void stage_product(stage *s, double alpha, stack a, stack b, double beta, stack c);

/* The same by whichever of matmul's kernels suits its shape, which is not empty. A factorisation's products
 * have so many shapes that those would take long to compile. */
void stage_any_product(stage *s, double alpha, stack a, stack b, double beta, stack c);
