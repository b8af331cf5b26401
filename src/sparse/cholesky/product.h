/* The one product of which the factorisation and the solves are made. Its result is a vector for each row, so
 * rows can be scattered at no cost. */
#pragma once
#include "math/scalar/scalar.h"

#include <stdint.h>

typedef struct strided {
    const number *data;
    int64_t row_step, col_step;
} strided;

/* The vectors at data + step * places[i], or with no places at data + step * i. */
typedef struct scattered {
    number *data;
    int64_t step;
    const int32_t *places;
} scattered;

FN void subtract_tile(const int rows, int first, int depth, strided a, const real *b, scattered c) {
    real sums[8];
    const number *from = a.data + first * a.row_step;
#pragma GCC unroll 8
    EACH(i, rows) sums[i] = splat(0);
    for (int k = 0; k < depth; k++, from += a.col_step) {
#pragma GCC unroll 8
        EACH(i, rows) sums[i] += from[i * a.row_step] * b[k];
    }
#pragma GCC unroll 8
    EACH(i, rows) *(real *)(c.data + c.step * (c.places ? c.places[first + i] : first + i)) -= sums[i];
}

/* c[i] -= sum of a[i, k] b[k], for the rows from `first` to `end`. */
FN void subtract_product(int first, int end, int depth, strided a, const real *b, scattered c) {
    for (; first + 8 <= end; first += 8) subtract_tile(8, first, depth, a, b, c);
    if (first + 4 <= end) subtract_tile(4, first, depth, a, b, c), first += 4;
    if (first + 2 <= end) subtract_tile(2, first, depth, a, b, c), first += 2;
    if (first < end) subtract_tile(1, first, depth, a, b, c);
}
