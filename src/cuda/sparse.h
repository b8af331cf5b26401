/* The providers of sparse records on a GPU: our kernels for all, and cuSPARSE for plain products. */
#pragma once
#include "core/backend.h"

extern const provider tile_provider, cusparse_provider;
