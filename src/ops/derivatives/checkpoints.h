/* The derivative of a scan needs the carries of every step. Where those would take too much memory, it keeps
 * only those at the start of each chunk of steps, and works the others out again a chunk at a time. */
#pragma once
#include "graph/function.h"

bool needs_checkpoints(const node *y);

/* The scan's results, without its history and its reports, by a scan over chunks and one over the steps that
 * are left. NULL if the graph has failed. */
value **restate_in_chunks(graph *g, const node *y);
