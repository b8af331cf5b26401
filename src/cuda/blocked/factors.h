/* Blocked factorisations of a whole batch at once: our kernels on panels, and cuBLAS's products on the rest.
 */
#pragma once
#include "cuda/direct/sizes.h"

fit_rule panel_fit, blocked_cholesky_fit, blocked_substitute_fit, thin_qr_fit;
lister list_blocked_lu, list_blocked_cholesky, list_blocked_qr, list_blocked_substitute, list_thin_qr;
