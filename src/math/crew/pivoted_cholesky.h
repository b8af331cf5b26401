/* A[order][:, order] = L L^H for positive semidefinite A, from its lower triangle. Each step takes the
 * largest of the diagonal that remains, and looks left, so k columns cost n k^2. */
#pragma once
#include "math/crew/crew.h"

typedef struct semidefinite {
    strided a, l;
    index_list order;
    real shrink;  /* a power of two, whose square brings the diagonal near 1. L is kept times it. */
    real largest; /* on that diagonal */
    real least;   /* a pivot must be above this */
    real *rest;   /* the diagonal of A - L L^H */
} semidefinite;

/* Of the matrix in its new order, and scaled. */
FN scalar reordered(const semidefinite *s, int i, int j) {
    const int row = *index_at(s->order, i), col = *index_at(s->order, j);
    const scalar z = *element(s->a, GREATER(row, col), LESSER(row, col));
    return scaled(scaled(row < col ? conjugate(z) : z, s->shrink), s->shrink);
}

/* Entry (i, j) of A - L L^H, off the diagonal, after so many columns. A CPU takes the partial sums at once.
 */
FN scalar remainder_at(const semidefinite *s, int i, int j, int columns) {
    enum { WAYS = 8 };
    scalar sum = reordered(s, i, j);
    int k = 0;
    if (columns >= 2 * WAYS) {
        scalar part[WAYS];
        EACH(w, WAYS) part[w] = constant(0);
        ROLLED for (; k + WAYS <= columns; k += WAYS) EACH(w, WAYS) part[w] =
            add_product(part[w], *element(s->l, i, k + w), conjugate(*element(s->l, j, k + w)));
        EACH(w, WAYS) sum = sub(sum, part[w]);
    }
    for (; k < columns; k++) sum = sub_product(sum, *element(s->l, i, k), conjugate(*element(s->l, j, k)));
    return sum;
}

/* Sets the scale and the threshold, and starts with no column. Returns whether what is read is finite. */
FN bool start_semidefinite(crew c, semidefinite *s, double atol, double rtol) {
    const int n = (int)s->a.rows;
    bool is_finite = true;
    real largest = 0;
    CREW_ROWS(c, i, 0, n) CREW_COLUMNS(c, j, 0, i) is_finite &= is_finite_scalar(*element(s->a, i, j));
    AMONG(c.threads, i, 0, n) {
        const real size = magnitude(re(*element(s->a, i, i)));
        is_finite &= size<infinity(), largest = size> largest ? size : largest;
    }
    largest = greatest_in(c, largest);
    s->shrink = largest > 0 ? inverse_power(power_below(root(largest))) : 1;
    s->largest = largest * s->shrink * s->shrink;
    s->least = (real)(atol * s->shrink * s->shrink + rtol * s->largest);
    AMONG(c.threads, i, 0, n)
        *index_at(s->order, i) = i, s->rest[i] = re(*element(s->a, i, i)) * s->shrink * s->shrink;
    CREW_ENTRIES(c, i, j, s->l) * element(s->l, i, j) = constant(0);
    return !any_in(c, !is_finite);
}

/* Gives their number. */
FN int add_columns(crew c, const semidefinite *s, bool goes_on) {
    const int n = (int)s->a.rows;
    int rank = 0;
    for (int k = 0; k < s->l.cols && any_nearby(c, goes_on); k++) {
        peak pivot = {0, k};
        AMONG(c.threads, i, k, n) pivot = higher_peak(pivot, s->rest[i], i);
        pivot = highest_in(c, pivot);
        goes_on = goes_on && pivot.size > s->least, rank += goes_on;
        AMONG(c.threads, j, 0, goes_on ? k : 0) exchange(element(s->l, k, j), element(s->l, pivot.index, j));
        const real diagonal = root(pivot.size), over = 1 / diagonal;
        if (goes_on && is_first(c)) {
            const int row = *index_at(s->order, pivot.index);
            *index_at(s->order, pivot.index) = *index_at(s->order, k), *index_at(s->order, k) = row;
            s->rest[pivot.index] = s->rest[k], *element(s->l, k, k) = from_real(diagonal);
        }
        meet(c);
        AMONG(c.threads, i, k + 1, goes_on ? n : 0) {
            const scalar z = *element(s->l, i, k) = scaled(remainder_at(s, i, k, k), over);
            s->rest[i] -= abs2(z);
        }
        meet(c);
    }
    return rank;
}

/* What remains of a semidefinite matrix is no larger than its diagonal, but for rounding, which an
 * ill-conditioned L magnifies. Where L had no room for more columns, only the diagonal's sign is known. */
FN bool is_semidefinite_rest(crew c, const semidefinite *s, int rank) {
    const int n = (int)s->a.rows;
    const real slack = s->least + 100 * (real)GREATER(n, 8) * EPS * s->largest;
    bool holds = true;
    AMONG(c.threads, i, rank, n) {
        holds &= s->rest[i] >= -slack;
        for (int j = rank; j < i && rank < s->l.cols; j++) {
            const scalar z = remainder_at(s, i, j, rank);
            holds &= magnitude(re(z)) <= slack && magnitude(im(z)) <= slack;
        }
    }
    return !any_in(c, !holds);
}

/* Checks what remains, and gives L its scale back; or else spoils the results. */
FN int finish_semidefinite(crew c, const semidefinite *s, bool is_finite, int rank) {
    const bool holds = is_semidefinite_rest(c, s, is_finite ? rank : (int)s->a.rows);
    const real size = inverse_power(s->shrink);
    if (is_finite && holds) {
        CREW_ENTRIES(c, i, j, s->l) * element(s->l, i, j) = scaled(*element(s->l, i, j), size);
        return INFO_FINE;
    }
    spoil_entries(c, s->l), spoil_indices(c, s->order);
    return is_finite ? rank + 1 : INFO_NOT_FINITE;
}

/* It stops when no pivot is above atol + rtol x the largest, or when `l` is full. It needs n of work. */
FN int crew_pivoted_cholesky(crew c, double atol, double rtol, strided a, strided l, index_list order,
                             int *rank, scalar *work) {
    semidefinite s = {a, l, order, 0, 0, 0, (real *)work};
    const bool is_finite = start_semidefinite(c, &s, atol, rtol);
    *rank = add_columns(c, &s, is_finite);
    return finish_semidefinite(c, &s, is_finite, *rank);
}
