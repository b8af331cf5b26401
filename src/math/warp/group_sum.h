#pragma once
#include "math/warp/simt.h"

FN scalar scalar_from(scalar z, int lane) {
    return make_scalar(shuffle(re(z), lane), IS_COMPLEX ? shuffle(im(z), lane) : 0);
}

FN scalar scalar_across(scalar z, int flip) {
    return make_scalar(shuffle_across(re(z), flip), IS_COMPLEX ? shuffle_across(im(z), flip) : 0);
}

/* The sum over each `size` neighbouring threads, a power of two, pairwise. */
FN scalar group_sum(scalar z, int size) {
    UNROLL for (int flip = 1; flip < size; flip *= 2) z = add(z, scalar_across(z, flip));
    return z;
}
