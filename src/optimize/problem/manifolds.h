/* How a block of variables moves, as formulas on a graph's values. Blocks are the rows of x (count, size). */
#pragma once
#include "graph/graph.h"

#include <reams/problem.h>

/* Refuses an unknown manifold, and a size that it cannot have. */
reams_status check_manifold(reams_manifold manifold, int64_t size);

/* The directions in which a block can move. */
int freedom_of(reams_manifold manifold, int size);

/* Where its numbers of fixed length begin, or `size` if it has none. */
int first_curved(reams_manifold manifold, int size);

/* From derivatives by the numbers (count, rows, size) to those along the directions (count, rows, freedom).
 */
value *along_manifold(graph *g, reams_manifold manifold, value *x, value *jacobian);

/* x after a step (count, freedom). What a step of zero moves stays as it is, to the bit. */
value *move_on_manifold(graph *g, reams_manifold manifold, value *x, value *step);

/* For each direction, a step of which eps times as much is lost in the rounding of x. */
value *size_on_manifold(graph *g, reams_manifold manifold, value *x);
