/* LU once more, for the rare matrix whose factors have overflowed: plain elimination in memory, by a crew. */
#pragma once
#include "kernels/blocked/lu_factors.h"
#include "kernels/warp/crew.h"

FN index64 find_pivot_row(strided a, index64 k) {
    index64 best = k;
    ROLLED for (index64 i = k + 1; i < a.rows; i++) best =
        pivot_size(*element(a, i, k)) > pivot_size(*element(a, best, k)) ? i : best;
    return best;
}

/* Factors shrink x A. Returns false at the first pivot that is not finite. */
FN bool refactor(strided a, real shrink, lu_factors to) {
    const index64 n = a.rows;
    const strided lu = to.matrix, along_memory = lu.col_stride == 1 ? lu : flipped(lu);
    ROLLED for (index64 i = 0; i < n; i++) {
        ROLLED SHARE(index64, j, 0, n) * element(lu, i, j) = scaled(*element(a, i, j), shrink);
        if (crew_rank() == 0) *pivot_at(to, i) = (int)i;
    }
    ROLLED for (index64 k = 0; k < n; k++) {
        crew_sync();
        const index64 row = find_pivot_row(lu, k);
        const scalar pivot = *element(lu, row, k);
        crew_sync();
        if (crew_rank() == 0) *pivot_at(to, k) = (int)row;
        ROLLED SHARE(index64, j, 0, n) swap_if(true, element(lu, k, j), element(lu, row, j));
        if (!is_finite_scalar(pivot)) return false;
        crew_sync();
        const divisor d = make_divisor(pivot);
        ROLLED SHARE(index64, i, k + 1, n) * element(lu, i, k) = divided(*element(lu, i, k), d);
        crew_sync();
        ROLLED for (index64 i = k + 1; i < n; i++) {
            const scalar factor = *element(along_memory, i, k);
            SHARE(index64, j, k + 1, n)
                *element(along_memory, i, j) =
                    sub_product(*element(along_memory, i, j), factor, *element(along_memory, k, j));
        }
    }
    return true;
}

enum { REFACTOR_MATRIX, REFACTOR_FACTORS };

/* OP_REFACTOR is this test, on every `step`th pivot from `first` on, and then the function after it. What
 * overflows anywhere in square factors reaches their diagonal. */
FN bool needs_refactoring(const record *r, index64 member, int first, int step) {
    const strided lu = strided_member(r, REFACTOR_FACTORS, member);
    real poison = 0;
    UNROLL_BY_4 for (index64 k = first; k < lu.rows; k += step) poison = poisoned(poison, *element(lu, k, k));
    return is_nan(poison) && *info_of(r, member) != INFO_NOT_FINITE;
}

FN void refactor_member(const record *r, index64 member) {
    refactor(strided_member(r, REFACTOR_MATRIX, member), 1 / HEADROOM,
             factors_in(r, REFACTOR_FACTORS, member));
    if (crew_rank() == 0) *info_of(r, member) = INFO_OVERFLOW;
}
