/* Ordering work across the caller's streams. */
#pragma once
#include "cuda/runtime/device.h"

static inline bool is_legacy(CUstream stream) { return !stream || stream == CU_STREAM_LEGACY; }

stream_set gpu_own_stream(const reams_context *ctx);
reams_status gpu_wait_for(const reams_context *ctx, stream_set others);
stream_set gpu_mark(const reams_context *ctx, bool guards_memory);
bool gpu_is_capturing(const reams_context *ctx);
reams_status gpu_synchronize(const reams_context *ctx);

/* The rest need the GPU entered. */

/* The slot of a stream. When all are taken, it inherits one and waits for that slot's earlier work.
 * A capturing stream has no work to order, and borrows the legacy stream's slot for its vendor handles. */
reams_status find_slot(gpu *g, CUstream stream, stream_slot **out);
bool stream_is_capturing(CUstream stream);
reams_status make_wait(gpu *g, CUstream stream, stream_set others);

/* Whether foreign memory must wait for its streams. If so it is queued, and a later `collect_retired`, with
 * no lock held, gives it back to its owner. */
bool defer_retirement(gpu *g, storage *s);
void collect_retired(gpu *g);

/* Waits for all our work, and then frees what the slots hold. */
void drain_streams(gpu *g);
void close_streams(gpu *g);
