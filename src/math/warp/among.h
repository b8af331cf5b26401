/* Sharing out the loops of one small task whose control flow depends on its data. `threads` is a constant
 * power of two. Sums and maxima reach no further than a warp. */
#pragma once
#include "math/scalar/real.h"
#include "math/warp/simt.h"

FN int rank_among(int threads) { return (int)((unsigned)thread_index() % threads); }

FN void sync_among(int threads) {
    if (threads > WARP) block_sync();
    if (threads > 1 && threads <= WARP) warp_sync();
}

FN real sum_among(int threads, real x) {
    UNROLL for (int flip = 1; flip < threads; flip *= 2) x += shuffle_across(x, flip);
    return x;
}

FN real max_among(int threads, real x) {
    UNROLL for (int flip = 1; flip < threads; flip *= 2) x = greater(x, shuffle_across(x, flip));
    return x;
}

FN scalar scalar_sum_among(int threads, scalar z) {
    return make_scalar(sum_among(threads, re(z)), IS_COMPLEX ? sum_among(threads, im(z)) : 0);
}

/* The thread's share of a loop. */
#define AMONG(threads, i, from, to) for (int i = (from) + rank_among(threads); i < (to); i += (threads))
