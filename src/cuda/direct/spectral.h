/* Our kernels for eigenvalues, singular values and least squares. */
#pragma once
#include "cuda/direct/sizes.h"

fit_rule svd_lane_fit, svd_team_fit, pencil_team_fit, eig_team_fit;
lister list_eigh_team, list_svd_team, list_pencil_team, list_eig_team, list_spectral_step;

/* Matrices of a few columns, a warp each, with the QR before their SVD. */
fit_rule tall_svd_fit, tall_lstsq_fit;
lister list_tall_svd, list_tall_lstsq;

/* OP_FIT_COLUMNS */
fit_rule column_fit;
lister list_column_fits;
