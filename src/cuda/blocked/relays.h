/* Factorisations and substitutions by kernels/relay, each in one launch. */
#pragma once
#include "cuda/direct/sizes.h"
#include "cuda/staging/staging.h"

fit_rule lu_relay_fit, qr_relay_fit, cholesky_relay_fit;
lister list_lu_relay, list_qr_relay, list_cholesky_relay, list_substitute_relay;
