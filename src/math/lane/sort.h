/* Sorting in lock step: a bitonic network in which every comparison points the same way, so that it holds for
 * any n, as if the missing keys were infinite. */
#pragma once
#include "math/scalar/real.h"

/* Sorts the keys upwards, and with them the n vectors of length `length` that follow each other in z. */
FN void sort_with_vectors(int n, real *key, int length, scalar *z) {
    int levels = n <= 1    ? 0
                 : n <= 2  ? 1
                 : n <= 4  ? 2
                 : n <= 8  ? 3
                 : n <= 16 ? 4
                 : n <= 32 ? 5
                 : n <= 64 ? 6
                           : 7;
    EACH(level, levels)
        DOWN(step, level, 0)
            EACH(i, n) {
                int j = step == level ? i ^ ((2 << level) - 1) : i ^ (1 << step);
                if (j < i || j >= n) continue;
                mask wrong = key[i] > key[j];
                swap_real_if(wrong, &key[i], &key[j]);
                EACH(k, length) swap_if(wrong, &z[i * length + k], &z[j * length + k]);
            }
}
