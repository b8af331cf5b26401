/* Divide and conquer keeps a vector for each line, as long as the line's block. When two blocks merge, each
 * new vector is a sum over the old ones. The including file defines WITH_VECTORS. */
#pragma once
#include "kernels/team.h"

/* The padding spreads the lines over the banks. */
typedef struct ALIGNED(16) basis {
    real vector[WITH_VECTORS ? ORDER : 1][ORDER / 2 + 16 / NUMBER_BYTES];
} basis;

enum { KEPT_SHARE = GREATER(OWN / 2, RUN *PARTS) }; /* a thread's entries before the last merge, at most */

/* A vector is dealt out among the parts once it is long enough; until then each part has all of it. */
FN bool is_dealt(int length) { return length >= RUN * PARTS; }
FN int share_of(int length) { return !WITH_VECTORS ? 0 : is_dealt(length) ? length / PARTS : length; }

/* Adds a multiple of line i's old vector, of constant length `half`, to the thread's share of that half. */
FN void add_old_vector(const basis *old, int half, int i, real factor, real *share) {
    EACH(t, share_of(half)) share[t] += factor * old->vector[i][is_dealt(half) ? position(t) : t];
}

/* Replaces the line's old vector, once every line is done with it. */
FN void keep_vector(basis *kept, int half, const real *vector) {
    team_sync();
    if (is_dealt(half) || own_part() == 0)
        EACH(t, 2 * share_of(half)) kept->vector[own_line()][is_dealt(half) ? position(t) : t] = vector[t];
}

/* How many of the values in the lines from `first` to `end` go before this line's, in ascending order. */
FN int place_in_order(int first, int end, const real *values) {
    int own = own_line(), place = 0;
    UNROLL_BY_4 for (int j = first; j < end; j++) place +=
        values[j] < values[own] || (values[j] == values[own] && j < own);
    return place;
}
