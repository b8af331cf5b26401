/* OP_SUBSTITUTE, by a squad, with a right-hand side in each thread. */
#pragma once
#include "kernels/blocked/mend_column.h"
#include "kernels/fused/team_squad.h"
#include "math/scalar/transposition.h"
#include "math/team/unrolled.h"

#define WORK_BYTES_FOR_substitute(threads, rows, cols, present)                                              \
    (ROOM(held_divisor, threads) + ROOM(int, threads))

enum { FEW_DIVISORS = 4 }; /* which each thread finds sooner than it could read them */

/* The row of the input that the swaps bring to row i. */
FN int source_of_row(int n, lu_factors lu, int i) {
    DOWN(k, n - 1, 0) {
        const int other = LESSER((unsigned)*pivot_at(lu, k), (unsigned)n - 1);
        i = AFTER_SWAP(i, k, other);
    }
    return i;
}

/* Follows a plan, but for its swaps and PLAN_CONJUGATE. The divisors are those of the diagonal. */
FN void substitute_column(strided a, int plan, const held_divisor *divisors, scalar *x) {
    const bool mirrors = plan & PLAN_MIRROR;
    const int n = (int)a.rows;
    const triangle_view plain = {a.data, (int)a.row_stride, (int)a.col_stride, false};
    const triangle_view adjoint = {a.data, plain.across, plain.down, true};
    if (plan & PLAN_LOWER) sweep_column(n, plain, false, plan & PLAN_LOWER_UNIT, divisors, x);
    if (mirrors) warp_sync(); /* or the compiler would keep the whole triangle in registers */
    if (plan & PLAN_UPPER)
        sweep_column(n, mirrors ? adjoint : plain, true, plan & PLAN_UPPER_UNIT, divisors, x);
}

/* Column j of X, from B times `shrink`. Returns NaN unless that column of B is finite. conj(A) x = b is
 * solved as A conj(x) = conj(b). */
FN real solve_column(linear_system system, int j, const int *source, bool swaps_first, real shrink,
                     const held_divisor *divisors, scalar *x) {
    const int n = (int)system.x.rows;
    const bool conjugates = system.plan & PLAN_CONJUGATE;
    real poison = 0;
    EACH(i, n) {
        const int from = swaps_first ? source[i] : i;
        const scalar b = system.b.rows ? *element(system.b, from, j) : constant(from == j ? 1 : 0);
        x[i] = scaled(conjugates ? conjugate(b) : b, shrink), poison = poisoned(poison, b);
    }
    substitute_column(system.triangles.matrix, system.plan, divisors, x);
    EACH(i, n) x[i] = conjugates ? conjugate(x[i]) : x[i];
    return poison;
}

/* In order of gravity. */
typedef enum column_fate { COLUMN_SOLVED, COLUMN_OVERFLOWS, COLUMN_NOT_POSED } column_fate;

/* A column that is not finite is found again with HEADROOM, and is NaN if that does not help. All are NaN if
 * the triangles are singular or not finite, or if `system.owed` is NaN. Returns the thread's gravest fate. */
FN column_fate substitute_columns(squad s, linear_system system, bool has_pivots) {
    const strided a = system.triangles.matrix;
    const int n = (int)a.rows, sides = (int)system.x.cols, own = LESSER(s.rank, n - 1);
    const bool swaps_last = has_pivots && system.plan & PLAN_SWAPS_LAST;
    const bool shares_divisors = n > FEW_DIVISORS && plan_reads(system.plan, 0, 0);
    held_divisor few[FEW_DIVISORS], *many = TAKE(&s.work, held_divisor, s.threads);
    int *source = TAKE(&s.work, int, s.threads);
    if (shares_divisors) many[s.rank] = hold_divisor(*element(a, own, own));
    if (has_pivots) source[s.rank] = source_of_row(n, system.triangles, own);
    if (shares_divisors || has_pivots) warp_sync();
    EACH(i, LESSER(n, FEW_DIVISORS)) few[i] = hold_divisor(*element(a, i, i));

    column_fate gravest = COLUMN_SOLVED;
    bool is_retry = false, is_open = true;
    ROLLED for (int left = 0; left < sides; left += is_retry ? 0 : s.threads) {
        const int j = LESSER(left + s.rank, sides - 1);
        scalar x[MOST_OWN];
        const real given = solve_column(system, j, source, has_pivots && !swaps_last,
                                        is_retry ? 1 / HEADROOM : 1, shares_divisors ? many : few, x);
        real poison = 0;
        EACH(i, n)
            poison = poisoned(poison, x[i] = scaled(x[i], is_retry ? system.owed * HEADROOM : system.owed));
        const bool is_lost = is_open && is_nan(poison);
        if (is_open && s.stores && left + s.rank < sides)
            EACH(i, n) *element(system.x, swaps_last ? source[i] : i, j) = is_lost ? not_a_scalar() : x[i];
        if (is_retry && is_lost)
            gravest = is_nan(given) ? COLUMN_NOT_POSED : GREATER(gravest, COLUMN_OVERFLOWS);
        is_retry = !is_retry && warp_ballot(is_lost), is_open = !is_retry || is_lost;
    }
    return gravest;
}

/* Counted from 1; or 0. */
FN int first_zero_pivot(squad s, strided a) {
    const bool is_zero = s.rank < (int)LESSER(a.rows, a.cols) && rough_size(*element(a, s.rank, s.rank)) == 0;
    return first_marked_step(team_of(s), is_zero ? s.threads - s.rank : 0);
}

FN int status_of_columns(squad s, column_fate own) {
    const unsigned gravest = squad_greatest(s, own);
    return gravest == COLUMN_NOT_POSED ? INFO_NOT_FINITE : gravest ? INFO_OVERFLOW : INFO_FINE;
}

FN int status_of_substitution(squad s, linear_system system, column_fate own) {
    const strided a = system.triangles.matrix;
    const bool is_finite = is_finite_matrix(s, a, system.plan) && !is_nan(system.owed);
    const int singular = plan_reads(system.plan, 0, 0) ? first_zero_pivot(s, a) : 0,
              of_columns = status_of_columns(s, own);
    return !is_finite ? status_of_lost(system.triangles) : singular ? singular : of_columns;
}

FN void squad_substitute(squad s, const squad_operand *operand, int plan) {
    enum { A, B, PIVOTS, X };
    const squad_operand status = operand[FACTOR_STATUS_OPERAND];
    const lu_factors lu = {matrix_in(operand[A]), (int *)operand[PIVOTS].data, operand[PIVOTS].down,
                           is_present(status) && *(const int *)status.data == INFO_OVERFLOW};
    linear_system system = {lu, plan, matrix_in(operand[B]), matrix_in(operand[X]),
                            lu.is_shrunk ? 1 / HEADROOM : 1};
    const unsigned n = operand[A].rows;
    const bool has_pivots = is_present(operand[PIVOTS]);
    if (has_pivots && squad_greatest(s, (unsigned)s.rank < n && (unsigned)*pivot_at(lu, s.rank) >= n))
        system.owed = not_a_number();
    const column_fate own = substitute_columns(s, system, has_pivots);
    put_status(s, operand, warp_ballot(own) ? status_of_substitution(s, system, own) : INFO_FINE);
}
