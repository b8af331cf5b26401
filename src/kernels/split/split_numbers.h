/* Numbers as two halves, and the squares of a matrix that is kept so; see split.h. */
#pragma once
#include "kernels/split/split.h"
#include "math/scalar/strided.h"
#include "math/warp/halves.h"

enum { HIGH, LOW, PLANES };

typedef struct ALIGNED(8) pair {
    float x[2];
} pair;

typedef struct split_pair {
    unsigned planes[PLANES];
} split_pair;

FN float half_of_pair(unsigned halves, int k) { return value_of_half((half)(halves >> 16 * k)); }

FN split_pair split(float first, float second) {
    const unsigned high = nearest_halves(first, second);
    split_pair s = {{high, nearest_halves(first - half_of_pair(high, 0), second - half_of_pair(high, 1))}};
    return s;
}

FN float joined(split_pair s, int k) {
    return half_of_pair(s.planes[HIGH], k) + half_of_pair(s.planes[LOW], k);
}

/* The square with that corner, of a matrix by rows. A warp moves it, and lane 4 i + j has pair j of row i. */
FN unsigned *square_at(strided kept, int top, int left) {
    return (unsigned *)kept.data + top * kept.row_stride + left * SQUARE;
}

FN split_pair load_square(const unsigned *square) {
    split_pair s = {{square[warp_lane()], square[WARP + warp_lane()]}};
    return s;
}

FN void store_square(unsigned *square, split_pair s) {
    EACH(plane, PLANES) square[plane * WARP + warp_lane()] = s.planes[plane];
}

FN int own_row(void) { return warp_lane() / 4; }
FN int own_column(int k) { return warp_lane() % 4 * 2 + k; }

FN split_pair transposed_square(split_pair s) {
    EACH(plane, PLANES) s.planes[plane] = transposed_halves(s.planes[plane]);
    return s;
}
