/* A factor is confined to the reach of all the members that share it, which is a sum over the batch. No fused
 * loop can wait for that, so there each member has a small factor to itself. */
#pragma once
#include "graph/graph.h"

bool shares_a_small_factor(const node *y);

/* The same product, in which no factor is shared. */
void restate_unshared(graph *g, const node *y, value **out);
