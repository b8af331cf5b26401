/* Which CPU code runs a record. */
#pragma once
#include "cpu/runtime/job.h"

extern const route_list cpu_routes[];
fitness cpu_fit(const reams_context *ctx, const route *way, const record *r);
reams_status cpu_run(const reams_context *ctx, const route *way, const record *r);
reams_status cpu_measure_scratch(const reams_context *ctx, const route *way, const record *r, int64_t *bytes);

/* The widest instruction set that this processor has, by its provider's name. */
const char *best_lanes(void);

/* Lowered only to list the routes of a narrower processor. */
extern int most_lane_bytes;

reams_status check_cpu_provider(const reams_context *ctx, const char *name);

/* For a record in a fused routine, which runs on one of the job's threads and so must keep out of BLAS. */
job_planner *planner_for_packs(const reams_context *ctx, const record *r);
