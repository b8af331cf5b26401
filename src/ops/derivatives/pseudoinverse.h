/* The derivatives of the pseudoinverse, at the rank that it was cut off at. */
#pragma once
#include "graph/graph.h"

/* The results of the node. Only the first has derivatives; the others are there for the rule. The singular
 * vectors are those of the shorter side. */
enum { RANKED_INVERSE, RANKED_RANK, RANKED_VALUES, RANKED_VECTORS };

void pseudoinverse_backward(graph *g, const node *y, value *const *bar, value **out);
