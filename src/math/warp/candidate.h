/* The search for LAPACK's pivot: the largest, and the first of equals. */
#pragma once
#include "math/scalar/divisor.h"
#include "math/warp/simt.h"

/* Any beats {0, 0}. */
typedef struct candidate {
    unsigned long long size; /* its bits, which order as sizes do */
    unsigned rank;           /* ~place */
} candidate;

FN candidate candidate_for(scalar z, unsigned place) {
    candidate c = {(unsigned long long)(to_bits(pivot_size(z)) & MAGNITUDE_BITS), ~place};
    return c;
}

FN bool is_better(candidate a, candidate b) {
    return a.size > b.size || (a.size == b.size && a.rank > b.rank);
}

FN candidate warp_best(candidate c) {
    unsigned high = (unsigned)(c.size >> 32), low = (unsigned)c.size;
    unsigned best_high = NUMBER_BYTES == 8 ? group_max(high, WARP) : 0;
    unsigned best_low = group_max(high == best_high ? low : 0, WARP);
    candidate best = {(unsigned long long)best_high << 32 | best_low, 0};
    best.rank = group_max(c.size == best.size ? c.rank : 0, WARP);
    return best;
}

/* Each thread has so many entries. Those compete whose places are from `first` up to `end`. */
FN candidate warp_best_in_column(int count, const scalar *column, const int *places, int first, int end) {
    candidate best = {0, 0};
    EACH(c, count) {
        const candidate own = candidate_for(column[c], (unsigned)places[c]);
        if (places[c] >= first && places[c] < end && is_better(own, best)) best = own;
    }
    return warp_best(best);
}
