/* Tridiagonal systems, by elimination with partial pivoting. Each thread eliminates the whole matrix, and
 * takes its own right-hand sides along. */
#pragma once
#include "math/crew/crew.h"
#include "math/lane/headroom.h"
#include "math/scalar/divisor.h"

/* Each band is one column. */
typedef struct tridiagonal {
    strided below, diagonal, above;
} tridiagonal;

/* A row of U, from its diagonal on. A swap fills the third entry. */
typedef struct band_row {
    scalar pivot, next, beyond;
} band_row;

FN scalar quotient_of(scalar z, scalar by) {
    return IS_COMPLEX ? divided(z, make_divisor(by)) : from_real(re(z) / re(by));
}

FN size_range sizes_in(crew c, strided a, size_range seen) {
    CREW_ENTRIES(c, i, j, a) seen = sizes_of(1, element(a, i, j), seen);
    return seen;
}

/* A factor for both sides, which leaves the solution as it is. */
FN real shrink_for(crew c, tridiagonal a, strided b) {
    size_range seen = sizes_in(c, b, sizes_in(c, flipped(a.diagonal), no_sizes()));
    seen = sizes_in(c, flipped(a.below), sizes_in(c, flipped(a.above), seen));
    seen.least = -greatest_in(c, -seen.least), seen.largest = greatest_in(c, seen.largest);
    return headroom_factor(seen);
}

/* Gives the step of the first zero pivot; or else says whether all of U is finite. */
FN int eliminate_bands(crew c, tridiagonal a, strided b, real shrink, strided x, band_row *u) {
    const index64 n = x.rows;
    band_row own = {scaled(*element(a.diagonal, 0, 0), shrink),
                    n > 1 ? scaled(*element(a.above, 0, 0), shrink) : constant(0), constant(0)};
    int singular = 0;
    bool is_finite = true;
    AMONG(c.threads, j, 0, (int)x.cols) *element(x, 0, j) = scaled(*element(b, 0, j), shrink);
    for (index64 i = 0;; i++) {
        band_row other = {constant(0), constant(0), constant(0)};
        if (i + 1 < n)
            other.pivot = scaled(*element(a.below, i, 0), shrink),
            other.next = scaled(*element(a.diagonal, i + 1, 0), shrink);
        if (i + 2 < n) other.beyond = scaled(*element(a.above, i + 1, 0), shrink);
        const bool swaps = pivot_size(other.pivot) > pivot_size(own.pivot);
        swap_if(swaps, &own.pivot, &other.pivot), swap_if(swaps, &own.next, &other.next);
        swap_if(swaps, &own.beyond, &other.beyond);
        if (is_first(c)) u[i] = own;
        if (!singular && rough_size(own.pivot) == 0) singular = (int)i + 1;
        is_finite &= is_finite_scalar(own.pivot);
        if (i + 1 == n) return singular ? singular : is_finite ? INFO_FINE : INFO_OVERFLOW;

        const scalar factor = quotient_of(other.pivot, own.pivot);
        AMONG(c.threads, j, 0, (int)x.cols) {
            scalar upper = *element(x, i, j), lower = scaled(*element(b, i + 1, j), shrink);
            swap_if(swaps, &upper, &lower);
            *element(x, i, j) = upper, *element(x, i + 1, j) = sub_product(lower, factor, upper);
        }
        own.pivot = sub_product(other.next, factor, own.next);
        own.next = sub_product(other.beyond, factor, own.beyond), own.beyond = constant(0);
    }
}

/* Whatever is not finite in U, or in a column of x, reaches that column's first entry. Gives whether any has.
 */
FN bool substitute_bands(crew c, const band_row *u, strided x) {
    for (index64 i = x.rows - 1; i >= 0; i--) {
        const band_row row = u[i];
        AMONG(c.threads, j, 0, (int)x.cols) {
            scalar sum = *element(x, i, j);
            if (i + 2 < x.rows) sum = sub_product(sum, row.beyond, *element(x, i + 2, j));
            if (i + 1 < x.rows) sum = sub_product(sum, row.next, *element(x, i + 1, j));
            *element(x, i, j) = quotient_of(sum, row.pivot);
        }
    }
    bool is_lost = false;
    AMONG(c.threads, j, 0, (int)x.cols) is_lost |= !is_finite_scalar(*element(x, 0, j));
    return any_in(c, is_lost);
}

/* A second attempt, with headroom, is made only by a member whose first is not finite. It needs 3 n of work.
 */
FN int crew_tridiagonal(crew c, tridiagonal a, strided b, strided x, scalar *work) {
    int info = INFO_FINE;
    bool is_lost = false;
    real shrink = 1;
    ROLLED for (int attempt = 0; attempt < 2; attempt++) {
        info = eliminate_bands(c, a, b, shrink, x, (band_row *)work);
        meet(c);
        is_lost = substitute_bands(c, (band_row *)work, x);
        if (!any_nearby(c, info || is_lost)) return INFO_FINE;
        const real smaller = shrink_for(c, a, b);
        if (info || is_lost) shrink = smaller;
    }
    const bool has_bands[] = {are_finite(c, flipped(a.below)), are_finite(c, flipped(a.diagonal)),
                              are_finite(c, flipped(a.above))},
               has_sides = are_finite(c, b);
    if (!has_bands[0] || !has_bands[1] || !has_bands[2]) info = INFO_NOT_FINITE;
    AMONG(c.threads, j, 0, (int)x.cols) {
        const bool fails = info || !is_finite_scalar(*element(x, 0, j));
        for (index64 i = 0; fails && i < x.rows; i++) *element(x, i, j) = not_a_scalar();
    }
    return info ? info : !has_sides ? INFO_NOT_FINITE : is_lost ? INFO_OVERFLOW : INFO_FINE;
}
