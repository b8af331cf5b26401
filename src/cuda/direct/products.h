/* Which of our kernels multiplies matrices, and when cuBLAS is better. */
#pragma once
#include "cuda/direct/sizes.h"

fit_rule lane_product_fit;

bool beats_cublas(const gpu *g, const record *r);
lister list_own_product;
