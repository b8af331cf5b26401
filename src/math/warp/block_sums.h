/* Sums over the warps of a block, each in two halves on either side of a barrier. */
#pragma once
#include "math/warp/among.h"
#include "math/warp/group_sum.h"

/* There is a slot for each warp. */
FN void begin_total(real *slots, real x) {
    x = sum_among(WARP, x);
    if (warp_lane() == 0) slots[thread_index() / WARP] = x;
}

FN real end_total(int warps, const real *slots) {
    real total = slots[0];
    SPAN(warp, 1, warps) total += slots[warp];
    return total;
}

/* `count` sums, a power of two, with as many slots for each warp. At each exchange a lane passes on half of
 * its terms, so a sum costs about one shuffle. It uses the terms up. */
FN void begin_sums(int count, scalar *terms, scalar *slots) {
    const int sharing = WARP / count;
    UNROLL for (int half = count / 2; half > 0; half /= 2) EACH(i, count / 2) {
        if (i >= half) continue;
        swap_if((warp_lane() & half * sharing) != 0, &terms[i], &terms[i + half]);
        terms[i] = add(terms[i], scalar_across(terms[i + half], half * sharing));
    }
    const scalar sum = group_sum(terms[0], sharing);
    if (warp_lane() % sharing == 0) slots[thread_index() / sharing] = sum;
}

FN scalar end_sum(int count, int warps, const scalar *slots, int which) {
    scalar sum = slots[which];
    SPAN(warp, 1, warps) sum = add(sum, slots[warp * count + which]);
    return sum;
}
