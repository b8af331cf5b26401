#pragma once
#include "core/backend.h"

extern const provider *const cpu_providers[];

/* The widest instruction set that this processor has, by its provider's name. */
const char *best_lanes(void);
reams_status check_cpu_provider(const reams_context *ctx, const char *name);
