/* Products by kernels/products/matmul_slices.h. */
#pragma once
#include "cuda/runtime/launches.h"

bool can_slice(const record *r);

/* Whether they are quicker than cuBLAS, for a product with no side of 1. */
bool suits_slices(const gpu *g, const record *r);

lister list_slices;
