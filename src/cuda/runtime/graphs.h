/* Recordings, as executable CUDA graphs. */
#pragma once
#include "cuda/runtime/device.h"

reams_status gpu_capture(const reams_context *ctx, work_issuer *issue, void *argument, recording **out);
reams_status gpu_replay(const reams_context *ctx, recording *work);
void gpu_forget(device *d, recording *work);
