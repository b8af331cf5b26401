/* Running a graph, with records for each node. On a context that has a tape, that lowers it to those records.
 */
#pragma once
#include "graph/graph.h"

/* Asks runs to leave a value in the view, which must last, and to whose form the value broadcasts. Returns
 * the value that is there: a copy, if this one is an input, has another form or has a destination already. */
value *deliver_to(graph *g, value *v, const view *destination);

/* Runs the nodes that lead to a destination, in their order. Every input that they read must have its memory.
 * A graph serves one run at a time, and any number in turn.
 *
 * A value may be worked out in its destination, and so may the views and updates that lead to it. So
 * destinations must not overlap what is still to be read. Other values take scratch from their maker to their
 * last use. */
reams_status run_graph(const reams_context *ctx, graph *g);

/* Runs a call that is checked and has its outputs. */
reams_status run_checked_call(const reams_context *ctx, const call *c);

/* ---- For an operation's `run` ---- */

/* Runs the call as the graph that its operation expands into. */
reams_status run_expansion(const reams_context *ctx, const call *c);

/* Completes the work for one record, whose operands are the call's inputs and then its other outputs. The
 * status goes to INFO_OPERAND. */
void bind_operands(const call *c, work *w);

/* Submits that record, unless every result is empty. */
reams_status submit_call(const reams_context *ctx, const call *c, work *w);

/* Submits work that has its operands if the back end has a route for it, and otherwise runs the expansion. */
reams_status submit_or_expand(const reams_context *ctx, const call *c, const work *w);

/* Sets the status of a call that has nothing to work on. */
reams_status report_nothing(const reams_context *ctx, const call *c);
