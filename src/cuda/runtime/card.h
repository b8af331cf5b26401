/* The check at open: that a card, its driver and an NVRTC work together. */
#pragma once
#include "cuda/runtime/device.h"

/* Each says what is wrong and what to install. The second fills in what a gpu knows before it starts. */
reams_status load_driver(event_log *log);
reams_status examine_card(gpu *g);

/* The card, the driver, NVRTC and the kernel cache, and then the vendors' libraries. */
enum { GPU_LIBRARIES = 4 + VENDOR_COUNT };
void describe_gpu_library(const reams_context *ctx, int32_t index, reams_library *out);
