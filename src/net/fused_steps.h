/* A net's steps as one fused program, from the names that they read to the names and statuses that they
 * write. */
#pragma once
#include "net/net.h"

/* Not if a name that is written shares memory with another, whose readers would have to see that. */
reams_status can_fuse_steps(const reams_net *net, bool *answer);

/* Sets net->fused from the planned graph. The context has the keeper of the net's temporaries. */
reams_status fuse_steps(const reams_context *ctx, reams_net *net, graph *g);
reams_status run_fused_steps(const reams_context *ctx, const reams_net *net);
void release_fused_steps(const reams_context *ctx, reams_net *net);
