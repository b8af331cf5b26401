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

/* Each step waits for the last, so a crew reads this many rows at once, and waits for memory only that often.
 * A lone thread has other work meanwhile: its neighbours' on a GPU, and later steps' on a CPU. */
enum { BAND_STEPS = 8 };

typedef struct band_elimination {
    band_row open; /* the row that the next step may keep */
    int singular;  /* the step of the first zero pivot */
    real poison;
} band_elimination;

FN void keep_open_row(crew c, band_elimination *s, index64 i, band_row *u) {
    if (is_first(c)) u[i] = s->open;
    s->singular = (!s->singular & (rough_size(s->open.pivot) == 0)) ? (int)i + 1 : s->singular;
    s->poison = poisoned(s->poison, s->open.pivot);
}

/* Takes `count` steps, a constant, from row `top` on. Only a single step may be the last. */
FN void eliminate_band_rows(crew c, int count, index64 top, tridiagonal a, strided b, real shrink, strided x,
                            band_row *u, band_elimination *s) {
    band_row other[BAND_STEPS], *own = &s->open;
    scalar factor[BAND_STEPS];
    bool swaps[BAND_STEPS];
    EACH(k, count) {
        const index64 i = top + k;
        other[k].pivot = scaled(*element(a.below, i, 0), shrink);
        other[k].next = scaled(*element(a.diagonal, i + 1, 0), shrink);
        other[k].beyond =
            count > 1 || i + 2 < x.rows ? scaled(*element(a.above, i + 1, 0), shrink) : constant(0);
    }
    EACH(k, count) {
        swaps[k] = pivot_size(other[k].pivot) > pivot_size(own->pivot);
        swap_if(swaps[k], &own->pivot, &other[k].pivot), swap_if(swaps[k], &own->next, &other[k].next);
        swap_if(swaps[k], &own->beyond, &other[k].beyond);
        keep_open_row(c, s, top + k, u);
        factor[k] = quotient_of(other[k].pivot, own->pivot);
        own->pivot = sub_product(other[k].next, factor[k], own->next);
        own->next = sub_product(other[k].beyond, factor[k], own->beyond), own->beyond = constant(0);
    }
    ROLLED AMONG(c.threads, j, 0, (int)x.cols) {
        scalar upper = *element(x, top, j), lower[BAND_STEPS];
        EACH(k, count) lower[k] = scaled(*element(b, top + k + 1, j), shrink);
        EACH(k, count) {
            swap_if(swaps[k], &upper, &lower[k]);
            *element(x, top + k, j) = upper, upper = sub_product(lower[k], factor[k], upper);
        }
        *element(x, top + count, j) = upper;
    }
}

/* Gives the step of the first zero pivot; or else says whether all of U is finite. */
FN int eliminate_bands(crew c, tridiagonal a, strided b, real shrink, strided x, band_row *u) {
    const index64 last = x.rows - 1;
    band_elimination s = {{scaled(*element(a.diagonal, 0, 0), shrink),
                           last ? scaled(*element(a.above, 0, 0), shrink) : constant(0), constant(0)}};
    index64 top = 0;
    AMONG(c.threads, j, 0, (int)x.cols) *element(x, 0, j) = scaled(*element(b, 0, j), shrink);
    for (; c.threads > 1 && top + BAND_STEPS < last; top += BAND_STEPS)
        eliminate_band_rows(c, BAND_STEPS, top, a, b, shrink, x, u, &s);
    ROLLED for (; top < last; top++) eliminate_band_rows(c, 1, top, a, b, shrink, x, u, &s);
    keep_open_row(c, &s, last, u);
    return s.singular ? s.singular : is_nan(s.poison) ? INFO_OVERFLOW : INFO_FINE;
}

/* A divisor that is made beforehand shortens the chain of steps, but overflows a little sooner. */
FN scalar quick_quotient(scalar z, scalar by, divisor made) {
    const scalar quotient = divided(z, made);
    return is_finite_scalar(quotient) ? quotient : quotient_of(z, by);
}

/* Solves for `count` rows, a constant, from `bottom` up. */
FN void substitute_band_rows(crew c, int count, index64 bottom, const band_row *u, strided x) {
    band_row row[BAND_STEPS];
    divisor pivot[BAND_STEPS];
    EACH(k, count) row[k] = u[bottom - k], pivot[k] = make_divisor(row[k].pivot);
    ROLLED AMONG(c.threads, j, 0, (int)x.cols) {
        scalar next = bottom + 1 < x.rows ? *element(x, bottom + 1, j) : constant(0);
        scalar beyond = bottom + 2 < x.rows ? *element(x, bottom + 2, j) : constant(0), side[BAND_STEPS];
        EACH(k, count) side[k] = *element(x, bottom - k, j);
        EACH(k, count) {
            const scalar sum = sub_product(sub_product(side[k], row[k].beyond, beyond), row[k].next, next);
            beyond = next,
            next = *element(x, bottom - k, j) =
                count > 1 ? quick_quotient(sum, row[k].pivot, pivot[k]) : quotient_of(sum, row[k].pivot);
        }
    }
}

/* Whatever is not finite in U, or in a column of x, reaches that column's first entry. Gives whether any has.
 */
FN bool substitute_bands(crew c, const band_row *u, strided x) {
    index64 left = x.rows;
    for (; c.threads > 1 && left >= BAND_STEPS; left -= BAND_STEPS)
        substitute_band_rows(c, BAND_STEPS, left - 1, u, x);
    ROLLED for (; left > 0; left--) substitute_band_rows(c, 1, left - 1, u, x);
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
