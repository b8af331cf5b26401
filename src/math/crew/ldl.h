/* P A P^T = L D L^H, or L D L^T, by Bunch and Kaufman's pivoting: D has blocks of order 1 and 2.
 *
 * The factors are stored as LAPACK's sytrf stores them: D and L in the lower triangle, where a step's swap
 * has not been made in the columns before it. A block of order 1 has the row that was swapped into its place
 * as its pivot. One of order 2 has -1 - that row twice, and the swap was with its second row. */
#pragma once
#include "math/crew/swaps.h"
#include "math/scalar/divisor.h"

typedef struct symmetric {
    strided lower;
    bool is_hermitian;
} symmetric;

/* What stands across the diagonal from z, and what may stand on it. */
FN scalar across(symmetric a, scalar z) { return a.is_hermitian ? conjugate(z) : z; }
FN scalar on_diagonal(symmetric a, scalar z) { return a.is_hermitian ? from_real(re(z)) : z; }

FN real pivot_size_at(symmetric a, int i, int j) {
    return pivot_size(*element(a.lower, GREATER(i, j), LESSER(i, j)));
}

/* The block of D that starts at row k, and the row that is swapped with its last. */
typedef struct ldl_step {
    int k, order, row;
} ldl_step;

#define LDL_ALPHA ((number)0.6403882032022076) /* (1 + sqrt(17)) / 8, at which growth is least */

/* Below the diagonal. A crew that has finished, and only keeps its warp company, has k >= n. */
FN peak peak_of_column(crew c, symmetric a, int k) {
    peak column = {0, k};
    AMONG(c.threads, i, k + 1, (int)a.lower.rows)
        column = higher_peak(column, pivot_size(*element(a.lower, i, k)), i);
    return highest_in(c, column);
}

/* If so, the step reads the peak's row too, and may swap that with row k or the next. */
FN bool is_diagonal_small(symmetric a, int k, peak column) {
    return k < a.lower.rows && pivot_size_at(a, k, k) < LDL_ALPHA * column.size;
}

FN ldl_step choose_block(crew c, symmetric a, int k, peak column) {
    const int n = (int)a.lower.rows;
    const bool is_small = is_diagonal_small(a, k, column);
    ldl_step step = {k, 1, k};
    if (!any_nearby(c, is_small)) return step;

    const int r = column.index;
    const real own = is_small ? pivot_size_at(a, k, k) : 0, other = is_small ? pivot_size_at(a, r, r) : 0;
    peak row = {0, r};
    AMONG(c.threads, j, k, is_small ? n : k) row = higher_peak(row, j == r ? 0 : pivot_size_at(a, r, j), j);
    row.size = greatest_in(c, row.size);
    if (!is_small || (own > 0 && own >= LDL_ALPHA * column.size * (column.size / row.size))) return step;
    step.order = other >= LDL_ALPHA * row.size ? 1 : 2, step.row = r;
    return step;
}

/* Of the rows and the columns, from column k on. */
FN void swap_symmetrically(crew c, symmetric a, ldl_step step) {
    const int near = step.k + step.order - 1, far = step.row;
    AMONG(c.threads, j, step.k, near < far ? (int)a.lower.rows : 0) {
        scalar *own = element(a.lower, GREATER(near, j), LESSER(near, j));
        scalar *other = element(a.lower, GREATER(far, j), j == near ? far : LESSER(far, j));
        if (j != far) exchange(own, other);
        if (j > near && j <= far) *own = across(a, *own);
        if (j > near && j < far) *other = across(a, *other);
    }
}

/* The columns below the block become L's. What they were goes to `kept`, as it stands across the diagonal. */
FN void divide_by_single(crew c, symmetric a, int k, scalar *kept) {
    const divisor d = make_divisor(*element(a.lower, k, k));
    AMONG(c.threads, i, k + 1, (int)a.lower.rows) {
        scalar *x = element(a.lower, i, k);
        kept[i] = across(a, *x), *x = divided(*x, d);
    }
}

/* The block is [[p, b*], [b, q]], and b is its largest entry. So its determinant is taken over b b*. */
FN void divide_by_pair(crew c, symmetric a, int k, scalar *kept) {
    const int n = (int)a.lower.rows;
    const scalar b = *element(a.lower, k + 1, k);
    const divisor below = make_divisor(b), above = make_divisor(across(a, b));
    const scalar p = divided(*element(a.lower, k, k), above),
                 q = divided(*element(a.lower, k + 1, k + 1), below);
    const scalar t = inverse(add_product(constant(-1), p, q));
    AMONG(c.threads, i, k + 2, n) {
        const scalar x = *element(a.lower, i, k), y = *element(a.lower, i, k + 1);
        kept[i] = across(a, x), kept[n + i] = across(a, y);
        *element(a.lower, i, k) = mul(t, divided(add_product(negated(y), x, q), above));
        *element(a.lower, i, k + 1) = mul(t, divided(add_product(negated(x), y, p), below));
    }
}

FN void store_updated(symmetric a, int i, int j, scalar z) {
    *element(a.lower, i, j) = IS_COMPLEX && i == j ? on_diagonal(a, z) : z;
}

FN void update_rest(crew c, symmetric a, int k, int order, const scalar *__restrict kept) {
    const int n = (int)a.lower.rows;
    CREW_ROWS(c, i, k + order, n) {
        const scalar l[2] = {*element(a.lower, i, k), *element(a.lower, i, k + order - 1)};
        CREW_COLUMNS(c, j, k + order, i + 1) {
            scalar z = sub_product(*element(a.lower, i, j), l[0], kept[j]);
            if (order == 2) z = sub_product(z, l[1], kept[n + j]);
            store_updated(a, i, j, z);
        }
    }
}

/* All of a step but the update, which must wait for a barrier. Gives the order of its block. */
FN int take_ldl_step(crew c, symmetric a, int k, peak column, index_list pivots, scalar *kept, int *info) {
    const int n = (int)a.lower.rows;
    const ldl_step step = choose_block(c, a, k, column);
    swap_symmetrically(c, a, step);
    meet(c);
    if (k < n && step.order == 1) divide_by_single(c, a, k, kept);
    if (step.order == 2) divide_by_pair(c, a, k, kept);
    if (k < n && step.order == 1 && !*info && pivot_size_at(a, k, k) == 0) *info = k + 1;
    AMONG(c.threads, i, k, LESSER(k + step.order, n))
        *index_at(pivots, i) = step.order == 1 ? step.row : -1 - step.row;
    return step.order;
}

/* What the factors start as. */
FN scalar starting_entry(symmetric a, strided given, index64 i, index64 j) {
    return j > i ? constant(0) : j < i ? *element(given, i, j) : on_diagonal(a, *element(given, i, j));
}

/* Factors that are singular or overflow are kept. The upper triangle of `ld` is zero. It needs 2 n of work.
 */
FN int crew_ldl(crew c, bool is_hermitian, strided given, strided ld, index_list pivots, scalar *work) {
    const symmetric a = {ld, is_hermitian};
    const int n = (int)ld.rows;
    CREW_ENTRIES(c, i, j, ld) * element(ld, i, j) = starting_entry(a, given, i, j);
    const bool is_finite = are_finite(c, ld);
    int info = is_finite ? INFO_FINE : INFO_NOT_FINITE;
    for (int k = is_finite ? 0 : n; any_nearby(c, k < n);) {
        const int order = take_ldl_step(c, a, k, peak_of_column(c, a, k), pivots, work, &info);
        meet(c);
        if (order == 1) update_rest(c, a, k, 1, work);
        if (order == 2) update_rest(c, a, k, 2, work);
        meet(c);
        k += order;
    }
    const bool overflows = !are_finite(c, ld);
    if (!is_finite) spoil_entries(c, ld), spoil_indices(c, pivots);
    return !info && overflows ? INFO_OVERFLOW : info;
}

/* ---- Unpacked factors: every swap is made in all of L, which fills the strict lower triangle. D has the
 * diagonal, and what belongs below that stands just above it. ---- */

FN ldl_step step_with_pivot(int k, int pivot) {
    const ldl_step step = {k, pivot < 0 ? 2 : 1, pivot < 0 ? -1 - pivot : pivot};
    return step;
}

FN bool are_ldl_pivots(index_list pivots) {
    for (int k = 0; k < pivots.count;) {
        const ldl_step step = step_with_pivot(k, *index_at(pivots, k));
        k += step.order;
        if (step.row < k - 1 || step.row >= pivots.count) return false;
        if (*index_at(pivots, k - 1) != *index_at(pivots, step.k)) return false;
    }
    return true;
}

/* It only moves entries, so its undoing is its adjoint. `swaps` are P's pivots, as LU has them. Everything is
 * NaN and -1 if the pivots cannot be those of crew_ldl(). */
FN void crew_unpack_ldl(crew c, int plan, strided from, index_list pivots, strided to, index_list swaps) {
    const int n = (int)to.rows;
    const bool are_valid = are_ldl_pivots(pivots);
    if (!are_valid) spoil_indices(c, swaps);
    CREW_ENTRIES(c, i, j, to) {
        const scalar z = j > i ? constant(0) : *element(from, i, j);
        *element(to, i, j) =
            !are_valid || (plan & UNPACK_HERMITIAN && i == j && im(z) != 0) ? not_a_scalar() : z;
    }
    meet(c);
    for (int done = 0; are_valid && done < n;) {
        ldl_step step = step_with_pivot(done, *index_at(pivots, plan & UNPACK_UNDOES ? n - 1 - done : done));
        done += step.order;
        if (plan & UNPACK_UNDOES) step.k = n - done;
        const int k = step.k, last = k + step.order - 1, rank = rank_among(c.threads);
        swap_two_rows(c, to, last, step.row, k);
        if (is_first(c)) *index_at(swaps, k) = k, *index_at(swaps, last) = step.row;
        if (last > k && rank == k % c.threads)
            *element(to, last, k) = plan & UNPACK_UNDOES ? *element(from, k, last) : constant(0);
        if (last > k && rank == last % c.threads && !(plan & UNPACK_UNDOES))
            *element(to, k, last) = *element(from, last, k);
    }
}
