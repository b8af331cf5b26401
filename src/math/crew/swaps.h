/* Swapping rows as pivots say, and taking LU factors apart. */
#pragma once
#include "math/crew/crew.h"

/* In the first `cols` columns, of which each thread keeps its own from one swap to the next. */
FN void swap_two_rows(crew c, strided a, index64 i, index64 other, index64 cols) {
    for (index64 j = rank_among(c.threads); j < cols && i != other; j += c.threads)
        exchange(element(a, i, j), element(a, other, j));
}

/* P b, or else P^T b, where P A = L U has these pivots. It is NaN if one is out of range. */
FN void crew_swap_rows(crew c, bool undoes, strided b, index_list pivots, strided to) {
    bool are_valid = true;
    for (index64 k = 0; k < pivots.count; k++)
        are_valid &= *index_at(pivots, k) >= 0 && *index_at(pivots, k) < to.rows;
    CREW_ENTRIES(c, i, j, to) * element(to, i, j) = are_valid ? *element(b, i, j) : not_a_scalar();
    meet(c);
    for (index64 step = 0; are_valid && step < pivots.count; step++) {
        const index64 k = undoes ? pivots.count - 1 - step : step;
        swap_two_rows(c, to, k, *index_at(pivots, k), to.cols);
    }
}

/* `status` is that of the factors, where a zero pivot is no failure. */
FN int crew_unpack_lu(crew c, strided lu, int status, strided l, strided u) {
    if (!are_finite(c, lu)) {
        spoil_entries(c, l), spoil_entries(c, u);
        return status == INFO_NOT_FINITE ? status : INFO_OVERFLOW;
    }
    CREW_ENTRIES(c, i, j, l) * element(l, i, j) = j < i ? *element(lu, i, j) : constant(i == j ? 1 : 0);
    CREW_ENTRIES(c, i, j, u) * element(u, i, j) = j < i ? constant(0) : *element(lu, i, j);
    return INFO_FINE;
}
