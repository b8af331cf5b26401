/* Blocked factorisations of a whole batch at once: our kernels on panels, and cuBLAS's products on the rest.
 */
#pragma once
#include "cuda/routes.h"

extern const route blocked_lu, blocked_cholesky, blocked_qr, blocked_substitute;
