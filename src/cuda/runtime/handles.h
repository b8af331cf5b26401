/* The vendors' handles, one for each stream. */
#pragma once
#include "cuda/runtime/device.h"

/* Loads the library in a version that suits the card. */
static inline reams_status require_vendor(gpu *g, vendor which) {
    return load_vendor(which, g->against_cuda13, &g->base.log);
}

/* Gives the slot of the context's stream, whose handles no other thread has until the lease ends. `vendors`
 * has a bit for each library, which is loaded and its handle made on first need. Needs the GPU entered. */
reams_status lease_handles(const reams_context *ctx, unsigned vendors, stream_slot **slot);
void end_lease(stream_slot *slot);

void destroy_vendor_handles(gpu *g);
