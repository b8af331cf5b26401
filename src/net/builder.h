/* Between the graphs and values of reams.h, and those of graph/. Each step here does nothing once the graph
 * has failed, so a public function is a chain of them that ends in `conclude`. */
#pragma once
#include "ops/derivatives/differentiate.h"

struct reams_graph {
    graph graph;
};

struct reams_value {
    const reams_graph *owner;
    value *value;
};

value **unwrap_values(reams_graph *owner, int32_t count, reams_value *const *given);
function unwrap_subgraph(reams_graph *owner, const reams_subgraph *f);

/* Hands the values over unless the graph has failed. Gives its status, and clears that for the next call. */
reams_status conclude(reams_graph *owner, int32_t count, value *const *values, reams_value **out);
