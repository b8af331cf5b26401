/* phase.h for singular vectors of any length in memory, a pair for each crew. */
#pragma once
#include "kernels/member_matrix.h"
#include "kernels/warp/crew.h"
#include "math/scalar/phase.h"

FN real largest_square(strided a, index64 j) {
    real top = 0;
    SHARE(index64, i, 0, a.rows) top = greater(abs2(*element(a, i, j)), top);
    return crew_max(top);
}

/* It is found as two digits, each exact in a real. */
FN index64 crew_least_index(index64 own) {
    const index64 digit = 1 << 20, own_high = own / digit, high = (index64)-crew_max(-(real)own_high);
    return high * digit + (index64)-crew_max(-(real)(own_high == high ? own % digit : digit));
}

/* The first row whose entry in column j has at least that square; or else the last. */
FN index64 first_row_from(strided a, index64 j, real least) {
    index64 row = a.rows - 1;
    SHARE(index64, i, 0, a.rows) row = i < row && abs2(*element(a, i, j)) >= least ? i : row;
    return crew_least_index(row);
}

/* The row of the first entry in column j that is within 1% of the largest. */
FN index64 leading_row(strided a, index64 j) {
    return first_row_from(a, j, largest_square(a, j) * LEADING_SHARE);
}

FN void turn_column(strided from, strided to, index64 j, scalar factor, index64 leader) {
    if (!to.data || j >= from.cols) return;
    SHARE(index64, i, 0, from.rows)
        *element(to, i, j) = with_phase(*element(from, i, j), factor, i == leader);
}

/* U and V^H. */
typedef struct singular_vectors {
    strided u, vh;
} singular_vectors;

/* Fixes the phase of pair j, on its way from one place to another or in place. A column of U that has no
 * partner leads itself. The rows of V^H are conjugates, and so turn the other way. */
FN void align_pair(singular_vectors from, singular_vectors to, index64 j, bool right_leads, bool failed) {
    right_leads = right_leads && j < from.vh.rows;
    strided leading = right_leads ? flipped(from.vh) : from.u;
    index64 leader = leading_row(leading, j);
    scalar factor = failed ? from_real(not_a_number()) : phase_fix(*element(leading, leader, j));
    crew_sync();
    turn_column(from.u, to.u, j, right_leads ? conjugate(factor) : factor, right_leads ? -1 : leader);
    turn_column(flipped(from.vh), flipped(to.vh), j, right_leads ? factor : conjugate(factor),
                right_leads ? leader : -1);
}
