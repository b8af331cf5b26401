#pragma once
#include "kernels/blocked/lu_factors.h"
#include "math/scalar/transposition.h"
#include "math/warp/among.h"

/* A whole block finds the row that the pivots bring to each place. Returns false in some thread if one of
 * them is out of range. */
FN bool find_order(int threads, lu_factors lu, int *pivots, int *order) {
    const int n = (int)lu.matrix.rows, swaps = lu.pivots ? n : 0;
    bool are_valid = true;
    AMONG(threads, k, 0, swaps) {
        const int pivot = *pivot_at(lu, k);
        are_valid &= pivot >= 0 && pivot < n;
        pivots[k] = pivot >= 0 && pivot < n ? pivot : k;
    }
    block_sync();
    AMONG(threads, i, 0, n) {
        int row = i;
        UNROLL_BY(8)
        for (int k = swaps - 1; k >= 0; k--) row = AFTER_SWAP(row, k, pivots[k]);
        order[i] = row;
    }
    return are_valid;
}
