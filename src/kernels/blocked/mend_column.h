/* What becomes of a solution that is not finite. The quick solvers only notice that there is one; each column
 * is then looked at in memory, by one thread. It is NaN if its right-hand side is not finite. Otherwise it
 * has overflowed, perhaps only on the way, and is found again with HEADROOM. */
#pragma once
#include "kernels/blocked/lu_factors.h"
#include "kernels/blocked/triangle.h"

typedef struct linear_system {
    lu_factors triangles; /* without data if there is no way to solve again */
    int plan;
    strided b, x; /* b is without data if it is the identity */
    real owed;    /* a factor that x still lacks */
} linear_system;

/* That of OP_SUBSTITUTE. */
FN linear_system system_in(const record *r, index64 member) {
    enum { TRIANGLES, B, PIVOTS, X };
    linear_system s = {factors_with_pivots(r, TRIANGLES, PIVOTS, member), r->parameter.plan,
                       strided_member(r, B, member), strided_member(r, X, member), 1};
    if (s.triangles.is_shrunk) s.owed = 1 / HEADROOM;
    return s;
}

/* The status of triangles that are not finite. */
FN int status_of_lost(lu_factors triangles) { return triangles.is_shrunk ? INFO_OVERFLOW : INFO_NOT_FINITE; }

FN bool is_finite_column(strided a, index64 j) {
    real poison = 0;
    UNROLL_BY_4 for (index64 i = 0; i < (a.data ? a.rows : 0); i++) poison =
        poisoned(poison, *element(a, i, j));
    return !is_nan(poison);
}

FN void scale_column(strided a, index64 j, real factor) {
    ROLLED for (index64 i = 0; i < a.rows; i++) * element(a, i, j) = scaled(*element(a, i, j), factor);
}

FN void swap_entries(const linear_system *s, index64 j, bool backwards) {
    ROLLED for (index64 step = 0; step < (s->triangles.pivots ? s->x.rows : 0); step++) {
        index64 k = backwards ? s->x.rows - 1 - step : step;
        swap_if(true, element(s->x, k, j), element(s->x, *pivot_at(s->triangles, k), j));
    }
}

/* Gives up at the first entry that is not finite. */
FN bool solve_by_rows(const linear_system *s, index64 j, bool upper) {
    const triangle t = triangle_in(s->triangles.matrix, s->plan, upper);
    const strided x = in_steps_of(&t, s->x);
    ROLLED for (index64 i = 0; i < x.rows; i++) {
        scalar z = *element(x, i, j), pivot = t.is_unit ? constant(1) : *element(t.a, i, i);
        ROLLED for (index64 k = 0; k < i; k++) z = sub_product(
            z, t.conjugates ? conjugate(*element(t.a, i, k)) : *element(t.a, i, k), *element(x, k, j));
        z = *element(x, i, j) = divided(z, make_divisor(t.conjugates ? conjugate(pivot) : pivot));
        if (!is_finite_scalar(z) || rough_size(pivot) == 0) return false;
    }
    return true;
}

FN bool solve_with_headroom(const linear_system *s, index64 j) {
    ROLLED for (index64 i = 0; i < s->x.rows; i++) * element(s->x, i, j) =
        scaled(s->b.data ? *element(s->b, i, j) : constant(i == j ? 1 : 0), 1 / HEADROOM);
    if (!(s->plan & PLAN_SWAPS_LAST)) swap_entries(s, j, false);
    ROLLED for (int upper = 0; upper < 2; upper++) {
        if (s->plan & (upper ? PLAN_UPPER : PLAN_LOWER) && !solve_by_rows(s, j, upper)) return false;
    }
    if (s->plan & PLAN_SWAPS_LAST) swap_entries(s, j, true);
    scale_column(s->x, j, s->triangles.is_shrunk ? 1 : HEADROOM);
    return is_finite_column(s->x, j);
}

/* Mends every `step`th column from `first` on, and returns their status. Bad input goes before overflow. */
FN int mend_columns(const linear_system *s, index64 first, index64 step) {
    int status = INFO_FINE;
    ROLLED for (index64 j = first; j < s->x.cols; j += step) {
        if (s->owed != 1) scale_column(s->x, j, s->owed);
        if (is_finite_column(s->x, j)) continue;
        const bool is_posed = is_finite_column(s->b, j);
        if (is_posed && s->triangles.matrix.data && solve_with_headroom(s, j)) continue;
        scale_column(s->x, j, not_a_number());
        if (status != INFO_NOT_FINITE) status = is_posed ? INFO_OVERFLOW : INFO_NOT_FINITE;
    }
    return status;
}

/* The same, unless the triangles have failed with that status, which makes the columns NaN. */
FN int settle_columns(const linear_system *s, int info, index64 first, index64 step) {
    if (!info) return mend_columns(s, first, step);
    ROLLED for (index64 j = first; j < s->x.cols; j += step) ROLLED for (index64 i = 0; i < s->x.rows; i++) *
        element(s->x, i, j) = not_a_scalar();
    return info;
}
