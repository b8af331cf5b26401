/* Products whose results are summed one by one, by kernels/products/matmul_rows.h and matmul_columns.h. */
#pragma once
#include "cuda/runtime/launches.h"

/* For a product with a side of 1: the best kernel, or NULL where cuBLAS is better; and one that will do. */
lister *vector_kernel(const record *r);
lister multiply_vectors;

/* For any product, with room for another batch axis. */
lister multiply_by_results;
