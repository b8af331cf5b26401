/* Our team kernels for factorisations and substitution. */
#pragma once
#include "cuda/routes.h"

extern const route solve_team, inverse_team, cholesky_team, qr_team, substitute_team;
