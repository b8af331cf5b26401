/* A function for a whole batch of its inputs, as JAX's vmap makes one. */
#pragma once
#include "graph/function.h"

/* Adds the procedure's nodes to the graph, on new placeholders. The inputs that are chosen, and all outputs,
 * have one more axis in front, of that extent. */
function copy_batched(graph *g, const procedure *p, const int32_t *is_batched, int64_t extent);
