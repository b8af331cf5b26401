/* The parts of math/scalar/exponential.h that look at a whole matrix, or at its diagonal. */
#pragma once
#include "math/crew/crew.h"
#include "math/scalar/exponential.h"

/* What a first pass over A finds. */
typedef struct exponential_state {
    real step; /* 1 if it is not finite */
    bool is_finite, is_triangular;
} exponential_state;

/* Infinite unless the matrix is finite. `sides` gets a bit for entries below the diagonal, and one for above.
 */
FN real norm_in(crew c, strided a, int *sides) {
    real norm = 0;
    AMONG(c.threads, j, 0, (int)a.cols) {
        real sum = 0;
        UNROLL_BY_4 for (int i = 0; i < (int)a.rows; i++) {
            const scalar z = *element(a, i, j);
            sum += term_of_norm(z), *sides |= rough_size(z) == 0 || i == j ? 0 : i > j ? 1 : 2;
        }
        norm = is_nan(sum) ? infinity() : greater(sum, norm);
    }
    return greatest_in(c, norm);
}

FN exponential_state start_exponential(crew c, strided a) {
    int sides = 0;
    const real norm = norm_in(c, a, &sides);
    const bool has_below = any_in(c, sides & 1), has_above = any_in(c, sides & 2),
               is_finite = norm < infinity();
    const exponential_state s = {is_finite ? first_step(norm) : 1, is_finite, !has_below || !has_above};
    return s;
}

/* Before each squaring of D + F, and after the last. A barrier must come before. */
FN void split_diagonals(crew c, exponential_state s, strided a, real *d, strided f) {
    AMONG(c.threads, i, 0, (int)f.rows)
        split_diagonal(s.step <= 1, s.is_triangular, scaled(*element(a, i, i), s.step), &d[i],
                       element(f, i, i));
    meet(c);
}

/* F becomes D + F, or NaN. */
FN int finish_exponential(crew c, exponential_state s, const real *d, strided f) {
    AMONG(c.threads, i, 0, (int)f.rows) *element(f, i, i) = add(*element(f, i, i), from_real(d[i]));
    meet(c);
    const bool overflows = !are_finite(c, f);
    if (overflows || !s.is_finite) spoil_entries(c, f);
    return !s.is_finite ? INFO_NOT_FINITE : overflows ? INFO_OVERFLOW : INFO_FINE;
}
