/* Our kernels for eigenvalues, singular values and least squares. */
#pragma once
#include "cuda/routes.h"

extern const route eigh_lanes, svd_lanes, spectral_tasks;
extern const route eigh_team, svd_team, eig_team, tall_team;

/* QR of matrices with a few columns, a warp a matrix. */
bool suits_tall_qr(const record *r);
reams_status launch_tall_qr(const reams_context *ctx, const record *r);
