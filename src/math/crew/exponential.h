/* The parts of math/scalar/exponential.h that look at a whole matrix, or at its diagonal. */
#pragma once
#include "math/crew/crew.h"
#include "math/scalar/exponential.h"

/* What a first pass over A finds. */
typedef struct exponential_state {
    real step; /* 1 if it is not finite */
    bool is_finite, is_triangular;
} exponential_state;

/* Of the rows that are so far apart. It is infinite unless they are finite. `sides` gets a bit for entries
 * below the diagonal, and one for above. */
FN real sum_down(strided a, int first, int apart, int j, int *sides) {
    real sum = 0;
    UNROLL_BY_4 for (int i = first; i < (int)a.rows; i += apart) {
        const scalar z = *element(a, i, j);
        sum += term_of_norm(z), *sides |= rough_size(z) == 0 || i == j ? 0 : i > j ? 1 : 2;
    }
    return is_nan(sum) ? infinity() : sum;
}

/* From what each thread has found in its columns. */
FN exponential_state state_from_columns(crew c, real greatest_sum, int sides) {
    const real norm = greatest_in(c, greatest_sum);
    const bool has_below = any_in(c, sides & 1), has_above = any_in(c, sides & 2),
               is_finite = norm < infinity();
    const exponential_state s = {is_finite ? first_step(norm) : 1, is_finite, !has_below || !has_above};
    return s;
}

FN exponential_state start_exponential(crew c, strided a) {
    int sides = 0;
    real norm = 0;
    AMONG(c.threads, j, 0, (int)a.cols) norm = greater(sum_down(a, 0, 1, j, &sides), norm);
    return state_from_columns(c, norm, sides);
}

/* Before each squaring of D + F, and after the last. A barrier must come before. */
FN void split_diagonals(crew c, exponential_state s, strided a, real *d, strided f) {
    AMONG(c.threads, i, 0, (int)f.rows)
        split_diagonal(s.step <= 1, s.is_triangular, scaled(*element(a, i, i), s.step), &d[i],
                       element(f, i, i));
    meet(c);
}
