/* Stopping running work early. */
#pragma once
#include "core/backend.h"

/* Fails if the context was cancelled or its `should_cancel` says so. Every record begins with this, and a
 * loop that may run long within one record calls it now and then, on the caller's thread alone. */
reams_status check_cancelled(const reams_context *ctx);
