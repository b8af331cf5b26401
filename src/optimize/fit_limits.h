/* Slopes at the limits of a model's functions.
 *
 * (t / tau)^b at t = 0 and 1 / (1 + exp(z)) for large z are flat in their parameters, but the chain rule
 * gives 0 times infinity there. So where a function can meet that, a change that comes out as NaN counts as
 * zero. Other ways from the parameter to the residual keep their share, and a value that is NaN stays so. */
#pragma once
#include "graph/graph.h"

/* Whether the node's result needs that. `may_be_infinite` is by the numbers of its graph's values, and is set
 * for the result. */
bool meets_limits(const node *y, bool *may_be_infinite);

/* The same elements, for forward derivatives only. */
value *flat_at_limits(graph *g, value *a);
