/* A function for another extent of one of its batch axes. */
#pragma once
#include "graph/function.h"

/* Adds the procedure's nodes to the graph, on new placeholders, with that extent on an input's axis and on
 * all that go with it. The graph fails unless each entry along those axes is worked out apart from the
 * others. */
function copy_resized(graph *g, const procedure *p, int input, int32_t axis, int64_t extent);
