/* From a record to the route that runs it. */
#pragma once
#include "core/backend.h"

/* The preferred provider's first route that is able, and else the first that fits best; NULL if none takes
 * the record. `for_graph` chooses as if the context's stream were being captured. */
const route *choose_route(const reams_context *ctx, const record *r, bool for_graph);

/* The same, where having none is an error. */
reams_status require_route(const reams_context *ctx, const record *r, bool for_graph, const route **way);

/* The caller has claimed the record's memory for the stream. With a tape, the record goes there instead. */
reams_status run_route(const reams_context *ctx, const route *way, const record *r);
reams_status run_record(const reams_context *ctx, const record *r);

/* Refuses a record that a CUDA graph cannot hold. */
reams_status check_capturable(const reams_context *ctx, const record *r);

/* Loads the tape's kernels and libraries, and has the context's keeper, if any, set their scratch aside.
 * Running them with that keeper then compiles nothing, and allocates nothing if they are capturable. */
reams_status prepare_tape(const reams_context *ctx, const tape *t, bool for_graph);

/* The same for what the work would run. It meets every error but those of the device, so it comes
 * before work on a stream that is being captured: an error half-way would ruin the caller's graph. */
reams_status prepare_work(const reams_context *ctx, work_issuer *issue, void *argument, bool for_graph);

/* Housekeeping such as a copy does not count as the provider of the call around it. */
const char *swap_last_provider(const char *name);

/* Swaps a provider's name for the back end's own string, which lasts, if it is there to use. */
reams_status find_provider(const reams_context *ctx, const char **name);
