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

/* Each step waits for the last. A lone thread has other work meanwhile: its neighbours' on a GPU, and later
 * steps' on a CPU. A larger crew does what it can beforehand, side by side, and reads this many rows at once.
 */
enum { BAND_STEPS = 8 };

typedef struct band_system {
    tridiagonal a;
    strided b, x;
    real shrink;
    band_row *u;
} band_system;

/* Row i + 1, which step i brings in. */
FN band_row row_below(const band_system *s, index64 i) {
    const band_row row = {
        scaled(*element(s->a.below, i, 0), s->shrink), scaled(*element(s->a.diagonal, i + 1, 0), s->shrink),
        i + 2 < s->x.rows ? scaled(*element(s->a.above, i + 1, 0), s->shrink) : constant(0)};
    return row;
}

FN scalar side_at(const band_system *s, index64 i, index64 j) {
    return scaled(*element(s->b, i, j), s->shrink);
}

FN void lay_out_bands(crew c, const band_system *s) {
    UNROLL_BY_4 for (index64 i = rank_among(c.threads); i < s->x.rows - 1; i += c.threads) s->u[i] =
        row_below(s, i);
    CREW_ENTRIES(c, i, j, s->x) * element(s->x, i, j) = side_at(s, i, j);
    meet(c);
}

/* Takes `count` steps, a constant, from row `top` on. `open` is the row that the next step may keep. */
FN void eliminate_band_rows(crew c, int count, index64 top, band_row *open, const band_system *s) {
    const bool is_laid_out = c.threads > 1;
    band_row other[BAND_STEPS];
    scalar factor[BAND_STEPS];
    bool swaps[BAND_STEPS];
    EACH(k, count) other[k] = is_laid_out ? s->u[top + k] : row_below(s, top + k);
    meet(c);
    EACH(k, count) {
        swaps[k] = pivot_size(other[k].pivot) > pivot_size(open->pivot);
        swap_if(swaps[k], &open->pivot, &other[k].pivot), swap_if(swaps[k], &open->next, &other[k].next);
        swap_if(swaps[k], &open->beyond, &other[k].beyond);
        if (is_first(c)) s->u[top + k] = *open;
        factor[k] = quotient_of(other[k].pivot, open->pivot);
        open->pivot = sub_product(other[k].next, factor[k], open->next);
        open->next = sub_product(other[k].beyond, factor[k], open->beyond), open->beyond = constant(0);
    }
    ROLLED AMONG(c.threads, j, 0, (int)s->x.cols) {
        scalar upper = *element(s->x, top, j), lower[BAND_STEPS];
        EACH(k, count) lower[k] = is_laid_out ? *element(s->x, top + k + 1, j) : side_at(s, top + k + 1, j);
        EACH(k, count) {
            swap_if(swaps[k], &upper, &lower[k]);
            *element(s->x, top + k, j) = upper, upper = sub_product(lower[k], factor[k], upper);
        }
        *element(s->x, top + count, j) = upper;
    }
}

FN void eliminate_bands(crew c, const band_system *s) {
    const index64 last = s->x.rows - 1;
    band_row open = {scaled(*element(s->a.diagonal, 0, 0), s->shrink),
                     last ? scaled(*element(s->a.above, 0, 0), s->shrink) : constant(0), constant(0)};
    index64 top = 0;
    if (c.threads > 1)
        lay_out_bands(c, s);
    else
        AMONG(1, j, 0, (int)s->x.cols) *element(s->x, 0, j) = side_at(s, 0, j);
    for (; c.threads > 1 && top + BAND_STEPS <= last; top += BAND_STEPS)
        eliminate_band_rows(c, BAND_STEPS, top, &open, s);
    ROLLED for (; top < last; top++) eliminate_band_rows(c, 1, top, &open, s);
    if (is_first(c)) s->u[last] = open;
    meet(c);
}

/* Whether each has a reciprocal that keeps all its digits. */
FN bool has_moderate_pivots(crew c, index64 n, const band_row *u) {
    bool are_moderate = true;
    for (index64 i = rank_among(c.threads); i < n; i += c.threads) {
        const real size = pivot_size(u[i].pivot);
        are_moderate &= size > LEAST_NORMAL / EPS && size < EPS / LEAST_NORMAL;
    }
    return !any_in(c, !are_moderate);
}

/* The step of the first zero pivot; or else whether all are finite. */
FN int status_of_pivots(index64 n, const band_row *u) {
    real poison = 0;
    ROLLED for (index64 i = 0; i < n; i++) {
        if (rough_size(u[i].pivot) == 0) return (int)i + 1;
        poison = poisoned(poison, u[i].pivot);
    }
    return is_nan(poison) ? INFO_OVERFLOW : INFO_FINE;
}

/* Solves for `count` rows, a constant, from `bottom` up. More than one have the pivots' reciprocals. */
FN void substitute_band_rows(crew c, int count, index64 bottom, const band_row *u, strided x) {
    band_row row[BAND_STEPS];
    EACH(k, count) row[k] = u[bottom - k];
    ROLLED AMONG(c.threads, j, 0, (int)x.cols) {
        scalar next = bottom + 1 < x.rows ? *element(x, bottom + 1, j) : constant(0);
        scalar beyond = bottom + 2 < x.rows ? *element(x, bottom + 2, j) : constant(0), side[BAND_STEPS];
        EACH(k, count) side[k] = *element(x, bottom - k, j);
        EACH(k, count) {
            const scalar sum = sub_product(sub_product(side[k], row[k].beyond, beyond), row[k].next, next);
            beyond = next, next = *element(x, bottom - k, j) =
                               count > 1 ? mul(sum, row[k].pivot) : quotient_of(sum, row[k].pivot);
        }
    }
}

/* Whatever is not finite in U, or in a column of x, reaches that column's first entry. Gives whether any has.
 */
FN bool substitute_bands(crew c, bool is_moderate, band_row *u, strided x) {
    const index64 singles = c.threads > 1 && is_moderate ? x.rows % BAND_STEPS : x.rows;
    for (index64 i = singles + rank_among(c.threads); i < x.rows; i += c.threads)
        u[i].pivot = quotient_of(constant(1), u[i].pivot);
    meet(c);
    index64 left = x.rows;
    for (; left > singles; left -= BAND_STEPS) substitute_band_rows(c, BAND_STEPS, left - 1, u, x);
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
        const band_system s = {a, b, x, shrink, (band_row *)work};
        eliminate_bands(c, &s);
        const bool is_moderate = has_moderate_pivots(c, x.rows, s.u);
        info = is_moderate ? INFO_FINE : status_of_pivots(x.rows, s.u);
        is_lost = substitute_bands(c, is_moderate, s.u, x);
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
