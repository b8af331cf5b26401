#pragma once
#include "ops/operation.h"

/* Waits for a call's statuses, and turns the first failed matrix into an error. */
reams_status report_first_failure(const reams_context *ctx, const call *c);
