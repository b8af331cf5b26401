/* A stream runs one kernel at a time, whichever threads launch them, so all of those can use one tally. That
 * spares each call an allocation and a launch. These need the GPU entered. */
#pragma once
#include "cuda/runtime/device.h"
#include "kernels/tally.h"

/* NULL for a stream that is being captured, since its graph may run beside any other work; and if there is no
 * room for one more. A tally never passes to another stream. */
tally *tally_of_stream(const reams_context *ctx);

reams_status clear_tally(const reams_context *ctx, tally *t);

/* Once all work is done. */
void free_tallies(gpu *g);
