#pragma once
#include "core/backend.h"

/* `ctx` itself if it is on that device, and otherwise the device's defaults. It holds no reference. */
reams_context context_on(const reams_context *ctx, device *d);
reams_context host_context(const reams_context *ctx);
