/* Our team kernels for factorisations and substitution. */
#pragma once
#include "cuda/routes.h"

extern const route lu_team, solve_team, inverse_team, cholesky_team, qr_team, substitute_team;

/* cuBLAS's LU pivots complex columns on their modulus, not as LAPACK does, and leaves wrong factors after a
 * zero pivot. That does no harm to a solve, but such factors must not be shown. */
static inline bool suits_cublas_lu(const record *r) {
    return r->parameter[0] != 0 && r->operand[0].rows == r->operand[0].cols;
}
