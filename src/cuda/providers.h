#pragma once
#include "cuda/vendors.h"

extern const provider *const gpu_providers[];
reams_status check_gpu_provider(const reams_context *ctx, const char *name);

enum { GPU_LIBRARIES = 3 + VENDOR_COUNT }; /* the card, the driver and NVRTC come first */
void describe_gpu_library(const reams_context *ctx, int32_t index, reams_library *out);

vendor_work cusolver_eigh;
