/* Which of our kernels multiplies matrices, and when cuBLAS is better. */
#pragma once
#include "cuda/direct/sizes.h"

fit_rule lane_product_fit, own_product_fit;
lister list_own_product;
