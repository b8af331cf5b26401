#pragma once
#include "graph/graph.h"

/* Those that the planner knows by name. */
extern operation matmul_operation, mean_operation, stack_operation, smooth_norm_operation, where_operation,
    confine_operation, full_operation;

/* Which axes of a node go together; see axis_links. Not for a scan. */
void find_links(const node *y, axis_links *links);

/* Whether the node's shapes say too little for that, so that its expansion must stand for it. */
static inline bool must_expand(const node *y) {
    return y->op == &mean_operation || y->op == &stack_operation || y->op == &smooth_norm_operation;
}
