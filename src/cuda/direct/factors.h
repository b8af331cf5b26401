/* Our team kernels for factorisations and substitution. */
#pragma once
#include "cuda/direct/sizes.h"

fit_rule factor_fit, lu_team_fit, substitute_team_fit;
lister list_lu_team, list_inverse_team, list_cholesky_team, list_qr_team, list_substitute_team;

fit_rule cholesky_inverse_fit;
lister list_cholesky_inverse;

/* The solves and inverses that are too large for those, on a card that gives a block this much memory. */
enum { PAGED_BYTES = 224 << 10 };
fit_rule paged_fit;
lister list_paged_team;

/* LU and QR of matrices with a few columns, a warp each. */
fit_rule tall_lu_fit, tall_qr_fit;
lister list_tall_lu, list_tall_qr;
