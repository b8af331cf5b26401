#pragma once
#include "math/warp/simt.h"

/* The sum over each `size` neighbouring threads, a power of two, pairwise. */
FN scalar group_sum(scalar z, int size) {
    UNROLL for (int flip = 1; flip < size; flip *= 2) z =
        add(z, make_scalar(shuffle_across(re(z), flip), IS_COMPLEX ? shuffle_across(im(z), flip) : 0));
    return z;
}
