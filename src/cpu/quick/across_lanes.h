/* Work across the lanes of one vector. */
#pragma once
#include "kernels/lane/transpose.h"

/* Lane i gets lane i ^ span. */
FN real exchanged(real x, int span) {
    real other = x;
    IN_REGISTERS for (int i = 0; i < LANES; i++) other[i] = x[i ^ span];
    return other;
}

typedef number quartet __attribute__((vector_size(4 * NUMBER_BYTES)));

FN quartet folded(real x) {
    const union {
        real whole;
        quartet part[LANES / 4];
    } all = {x};
    quartet sum = all.part[0];
    IN_REGISTERS for (int k = 1; k < LANES / 4; k++) sum += all.part[k];
    return sum;
}

/* The sum of each of four vectors' lanes, all in the same order. */
FN quartet totals_of(const real *x) {
    const quartet a = folded(x[0]), b = folded(x[1]), c = folded(x[2]), d = folded(x[3]);
#if NUMBER_BYTES == 4
    const quartet ab = __builtin_shufflevector(a, b, 0, 4, 1, 5) + __builtin_shufflevector(a, b, 2, 6, 3, 7),
                  cd = __builtin_shufflevector(c, d, 0, 4, 1, 5) + __builtin_shufflevector(c, d, 2, 6, 3, 7);
#else /* neighbours first, which are quicker to reach */
    const quartet ab = __builtin_shufflevector(a, b, 0, 4, 2, 6) + __builtin_shufflevector(a, b, 1, 5, 3, 7),
                  cd = __builtin_shufflevector(c, d, 0, 4, 2, 6) + __builtin_shufflevector(c, d, 1, 5, 3, 7);
#endif
    return __builtin_shufflevector(ab, cd, 0, 1, 4, 5) + __builtin_shufflevector(ab, cd, 2, 3, 6, 7);
}
