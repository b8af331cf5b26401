/* Work that is issued once and run many times, as a CUDA graph where the device has them.
 *
 * `issue` must do the same at every call, without waiting for the device, and the memory that it names must
 * stay where it is. What it does is not ordered against other streams, so the caller puts begin_use and
 * end_use around each replay. It may be given a context of its own, with another stream and no allocator, but
 * the same keeper. */
#pragma once
#include "core/backend.h"

typedef struct replayable {
    work_issuer *issue;
    void *argument;
    recording *recorded;  /* NULL until the first replay */
    const char *provider; /* that was preferred then */
} replayable;

/* Runs the work on the context's stream. If that is being captured, the work joins the caller's graph. */
reams_status replay(const reams_context *ctx, replayable *work);

/* Makes the recording now that the first replay would make. */
reams_status record_ahead(const reams_context *ctx, replayable *work);

/* Drops the recording, so that the next replay makes another. */
void forget_recording(device *d, replayable *work);
