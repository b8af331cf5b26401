/* OP_EXPM, by a squad. */
#pragma once
#include "kernels/fused/team_squad.h"
#include "math/team/exponential.h"

#define WORK_BYTES_FOR_expm(threads, rows, cols, present) EXPM_WORK_BYTES(threads)

FN void squad_expm(squad s, const squad_operand *operand) {
    enum { A, X };
    put_status(
        s, operand,
        team_expm(s.threads, s.threads, matrix_in(operand[A]), matrix_in(operand[X]), s.stores, s.work));
}
