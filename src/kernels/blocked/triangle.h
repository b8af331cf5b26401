/* One of the triangles of a plan of substitution. */
#pragma once
#include "math/scalar/real.h"
#include "math/scalar/strided.h"

/* An upper triangle is read backwards, which makes it a lower one. */
typedef struct triangle {
    strided a;
    bool is_upper, is_unit, conjugates;
} triangle;

FN triangle triangle_in(strided a, int plan, bool is_upper) {
    const bool is_mirrored = is_upper && plan & PLAN_MIRROR;
    if (is_mirrored) a = flipped(a);
    const triangle t = {is_upper ? from_last_column(from_last_row(a)) : a, is_upper,
                        (plan & (is_upper ? PLAN_UPPER_UNIT : PLAN_LOWER_UNIT)) != 0,
                        is_mirrored != ((plan & PLAN_CONJUGATE) != 0)};
    return t;
}

/* conj(A) x = b is solved as A conj(x) = conj(b). */
FN scalar as_seen(bool conjugates, scalar z) {
    return IS_COMPLEX && conjugates ? plain_zero(conjugate(z)) : z;
}

/* Unknowns, in the order in which the triangle finds them. */
FN strided in_steps_of(const triangle *t, strided x) { return t->is_upper ? from_last_row(x) : x; }

/* The first zero on a diagonal is the one furthest from its end. Where there is none, both numbers are 0. */
FN int step_from_end(index64 n, unsigned from_end) { return from_end ? (int)n + 1 - (int)from_end : 0; }
