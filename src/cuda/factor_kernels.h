/* Our team kernels for factorisations and substitution. */
#pragma once
#include "cuda/routes.h"

extern const route solve_team, inverse_team, cholesky_team, qr_team, substitute_team;

/* For the solves and inverses that are too large for those, on a card with the shared memory for it. */
extern const route paged_team;
bool suits_paged_team(const reams_context *ctx, const record *r);
