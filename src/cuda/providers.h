#pragma once
#include "cuda/vendors.h"

extern const provider *const gpu_providers[];
reams_status check_gpu_provider(const reams_context *ctx, const char *name);

enum { GPU_LIBRARIES = 4 + VENDOR_COUNT }; /* the card, the driver, NVRTC and the cache come first */
void describe_gpu_library(const reams_context *ctx, int32_t index, reams_library *out);

fitness own_product_fit(const record *r);
fitness cublas_product_fit(const record *r);
reams_status run_own_product(const reams_context *ctx, const record *r);
int longest_batch_axis(const record *r);

vendor_work cublas_matmul, cusolver_eigh, cusolver_svd, cusolver_eig;
