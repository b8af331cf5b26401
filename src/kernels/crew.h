/* A crew shares out the loops of one small task whose control flow depends on its data. It is a GPU's warp,
 * or one thread of either device. The including file defines CREW as 32 or 1. */
#pragma once
#include "kernels/real.h"

#if CREW == 1
FN int crew_rank(void) { return 0; }
FN void crew_sync(void) {}
FN real crew_reduce(real x, bool is_max) { return (void)is_max, x; }
#else
#include "kernels/simt.h"

FN int crew_rank(void) { return warp_lane(); }
FN void crew_sync(void) { warp_sync(); }

FN real crew_reduce(real x, bool is_max) {
    UNROLL for (int flip = 1; flip < CREW; flip *= 2) {
        real other = shuffle_across(x, flip);
        x = is_max ? greater(x, other) : x + other;
    }
    return x;
}
#endif

FN real crew_sum(real x) { return crew_reduce(x, false); }
FN real crew_max(real x) { return crew_reduce(x, true); }

/* The thread's share of a loop, over `int` or `index64`. */
#define SHARE(type, i, from, to) for (type i = (from) + crew_rank(); i < (to); i += CREW)
