/* OP_LU, OP_SOLVE, OP_INVERSE and OP_DETERMINANT, by a squad. */
#pragma once
#define CREW 1
#include "kernels/blocked/refactor.h"
#include "kernels/fused/team_substitute.h"
#include "math/team/lu.h"

#define WORK_BYTES_FOR_lu(threads, rows, cols, present) (FULL_TILE_BYTES(threads) + LU_WORK_BYTES(threads, 1))
#define WORK_BYTES_FOR_solve(threads, rows, cols, present)                                                   \
    (WORK_BYTES_FOR_lu(threads, rows, cols, present) +                                                       \
     WORK_BYTES_FOR_substitute(threads, rows, cols, present))
#define WORK_BYTES_FOR_determinant WORK_BYTES_FOR_lu
#define WORK_BYTES_FOR_inverse WORK_BYTES_FOR_solve

/* Takes the room for the factors from the squad's workspace. */
FN lu_factors eliminate_copy(squad *s, squad_operand a, lu_goal goal, bool *is_finite) {
    const team t = team_of(*s);
    const tile copy = take_full_tile(t, &s->work);
    const lu_memory m = take_lu_memory(t, copy, &s->work);
    scalar column[MOST_OWN];
    real poison = 0;
    EACH(i, t.order)
        column[i] = i < a.rows && s->rank < a.cols ? *element(matrix_in(a), i, s->rank) : constant(0);
    EACH(i, t.order) poison = poisoned(poison, *cell(copy, i, s->rank) = column[i]);
    *is_finite = !squad_greatest(*s, is_nan(poison));
    eliminate_tile(t, a.rows, a.cols, goal, (scalar *)0, &m);
    const lu_factors lu = {{cell(copy, 0, 0), a.rows, a.cols, pitch_of(copy), 1}, m.pivots, 1, false};
    return lu;
}

FN void squad_lu(squad s, const squad_operand *operand) {
    enum { A, FACTORS, PIVOTS };
    bool is_finite = false;
    const lu_factors lu = eliminate_copy(&s, operand[A], LAPACKS_FACTORS, &is_finite);
    const int j = s.rank;
    real poison = 0;
    UNROLL_BY_4 for (int i = 0; i < operand[A].rows && j < operand[A].cols; i++) {
        const scalar z = *element(lu.matrix, i, j);
        poison = poisoned(poison, z);
        if (s.stores) put_scalar(operand[FACTORS], i, j, is_finite ? z : not_a_scalar());
    }
    if (s.stores && j < operand[PIVOTS].rows)
        ((int *)operand[PIVOTS].data)[j * operand[PIVOTS].down] = is_finite ? *pivot_at(lu, j) : -1;
    const int singular = first_zero_pivot(s, lu.matrix);
    const bool overflows = squad_greatest(s, is_nan(poison));
    put_status(s, operand,
               !is_finite  ? INFO_NOT_FINITE
               : singular  ? singular
               : overflows ? INFO_OVERFLOW
                           : INFO_FINE);
}

FN void squad_determinant(squad s, const squad_operand *operand) {
    enum { A, VALUE, SIGN, LOGARITHM };
    bool is_finite = false;
    lu_factors lu = eliminate_copy(&s, operand[A], U_AND_SWAPS, &is_finite);
    if (!s.stores || s.rank != 0) return;
    determinant d = multiply_pivots(lu);
    if (is_finite && has_overflowed(d)) {
        refactor(matrix_in(operand[A]), 1 / HEADROOM, lu);
        lu.is_shrunk = true, d = multiply_pivots(lu);
    }
    const int info = !is_finite ? INFO_NOT_FINITE : has_overflowed(d) ? INFO_OVERFLOW : INFO_FINE;
    if (info) d.fraction = not_a_scalar();
    put_scalar(operand[VALUE], 0, 0, determinant_value(d)),
        put_scalar(operand[SIGN], 0, 0, determinant_sign(d));
    put_real(operand[LOGARITHM], 0, determinant_log(d)), put_status(s, operand, info);
}

/* Factors that have overflowed are made again, of the matrix over HEADROOM. What overflows anywhere in them
 * reaches their diagonal. Returns whether they were. */
FN bool shrink_if_lost(squad s, strided a, lu_factors lu, bool is_finite) {
    const int k = LESSER(s.rank, (int)a.rows - 1);
    const bool is_lost = squad_greatest(s, !is_finite_scalar(*element(lu.matrix, k, k))) && is_finite;
    if (is_lost && s.rank == 0) refactor(a, 1 / HEADROOM, lu);
    warp_sync();
    return is_lost;
}

/* If b is absent, it is the identity. Returns the status. */
FN int solve_in_squad(squad s, squad_operand a, squad_operand b, squad_operand x) {
    bool is_finite = false;
    const lu_factors lu = eliminate_copy(&s, a, BOTH_FACTORS, &is_finite);
    const bool is_shrunk = shrink_if_lost(s, matrix_in(a), lu, is_finite);
    const linear_system system = {lu, PLAN_LU, matrix_in(b), matrix_in(x),
                                  !is_finite  ? not_a_number()
                                  : is_shrunk ? 1 / HEADROOM
                                              : 1};
    const column_fate own = substitute_columns(s, system, true);
    if (!warp_ballot(own)) return INFO_FINE;
    const int singular = first_zero_pivot(s, lu.matrix), of_columns = status_of_columns(s, own);
    return !is_finite ? INFO_NOT_FINITE : singular ? singular : of_columns;
}

FN void squad_solve(squad s, const squad_operand *operand) {
    enum { A, B, X };
    put_status(s, operand, solve_in_squad(s, operand[A], operand[B], operand[X]));
}

FN void squad_inverse(squad s, const squad_operand *operand) {
    enum { A, X };
    const squad_operand absent = {0};
    put_status(s, operand, solve_in_squad(s, operand[A], absent, operand[X]));
}
