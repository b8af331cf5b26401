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

/* The same for a group of any size up to the block, with a slot for each warp. */
FN scalar wide_group_sum(scalar z, int size, scalar *slots) {
    const int warps = GREATER(size / WARP, 1);
    z = group_sum(z, LESSER(size, WARP));
    if (warps == 1) return z;
    if (warp_lane() == 0) slots[thread_index() / WARP] = z;
    block_sync();
    return group_sum(slots[thread_index() / size * warps + warp_lane() % warps], warps);
}
