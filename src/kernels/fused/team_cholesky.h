/* OP_CHOLESKY, by a squad. */
#pragma once
#include "kernels/fused/team_squad.h"
#include "math/team/unrolled.h"

#define WORK_BYTES_FOR_cholesky(threads, rows, cols, present) UNROLLED_CHOLESKY_WORK_BYTES(threads)

/* An entry that is not finite leaves some pivot infinite or not positive, so only then is it looked for. */
FN void squad_cholesky(squad s, const squad_operand *operand) {
    enum { A, L };
    const strided a = matrix_in(operand[A]);
    const int n = operand[A].rows, i = LESSER(s.rank, n - 1);
    scalar row[MOST_OWN];
    real pivot = 0;
    EACH(j, n) row[j] = *element(a, i, j);
    int info = factor_definite_rows(team_of(s), n, row, &pivot, s.work);
    if (s.stores && s.rank < n) {
        EACH(j, n) put_scalar(operand[L], i, j, j < i ? row[j] : constant(0));
        put_scalar(operand[L], i, i, from_real(root(pivot)));
    }
    if (warp_ballot(info || is_infinite(pivot))) {
        if (!is_finite_matrix(s, a, PLAN_LOWER | PLAN_REAL_DIAGONAL)) info = INFO_NOT_FINITE;
        if (info) spoil_matrix(s, matrix_in(operand[L]));
    }
    put_status(s, operand, info);
}
