/* A crew shares out the loops of one task on a record's operands. It is one thread of either device, a GPU's
 * warp, or a whole block, which has no sums. The including file defines CREW, its size. */
#pragma once
#include "math/scalar/real.h"

#if CREW == 1
FN int crew_rank(void) { return 0; }
FN void crew_sync(void) {}
FN real crew_sum(real x) { return x; }
FN real crew_max(real x) { return x; }
#elif CREW > 32
#include "math/warp/simt.h"

FN int crew_rank(void) { return thread_index(); }
FN void crew_sync(void) { block_sync(); }
#else
#include "math/warp/among.h"

FN int crew_rank(void) { return warp_lane(); }
FN void crew_sync(void) { warp_sync(); }
FN real crew_sum(real x) { return sum_among(CREW, x); }
FN real crew_max(real x) { return max_among(CREW, x); }
#endif

/* The thread's share of a loop, over `int` or `index64`. */
#define SHARE(type, i, from, to) for (type i = (from) + crew_rank(); i < (to); i += CREW)
