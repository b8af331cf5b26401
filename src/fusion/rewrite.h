/* A program's graph as the planner wants it. */
#pragma once
#include "fusion/failures.h"

/* Copies a function into an empty procedure, where
 *   - its reports are values, which follow its outputs: the statuses, and if it `raises` their times too;
 *   - its numbers are inputs, which follow its own, in their order and before any new ones;
 *   - each output is a different value, which a node writes;
 *   - if it is not to be fused, equal constants are one value. In a fused one they would tie axes together.
 * A function that raises and has no report gets no such outputs. */
reams_status rewrite(procedure *to, const procedure *from, bool raises, bool is_fused, const check **checks);

/* Adds a function to a graph with its reports as one more output, each member's status. NULL if that fails.
 */
value **call_with_info(graph *g, const procedure *p, value *const *inputs);
