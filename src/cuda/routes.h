/* Which GPU code runs a record. */
#pragma once
#include "core/backend.h"

extern const route_list gpu_routes[];
fitness gpu_fit(const reams_context *ctx, const route *way, const record *r);
reams_status gpu_run(const reams_context *ctx, const route *way, const record *r);
reams_status gpu_load(const reams_context *ctx, const tape *t, bool for_graph);
reams_status gpu_measure_scratch(const reams_context *ctx, const route *way, const record *r, int64_t *bytes);
reams_status check_gpu_provider(const reams_context *ctx, const char *name);
