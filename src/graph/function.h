/* Parts of a graph as functions, which can be copied to another. */
#pragma once
#include "graph/graph.h"

/* Some values as a function of others, which count as independent. The inputs must differ from each other,
 * and from whatever is to be held constant: see alias(). */
typedef struct function {
    int input_count, output_count;
    value *const *inputs, *const *outputs;
} function;

/* A graph that holds one function and nothing else. Its inputs are placeholders. */
typedef struct procedure {
    graph graph;
    function function;
} procedure;

/* An empty one that lasts as long as the graph; or NULL, and the graph has failed. */
procedure *new_procedure(graph *owner);

/* ---- Nodes that never run ---- */

/* It stands for what a run will be given. */
extern operation input_operation;
value *add_placeholder(graph *g, const reams_form *form);

/* It takes the status of another node, and makes a failure there the run's. */
extern operation report_operation;
void add_report(graph *g, const operation *reporter, value *status);
static inline const operation *reporter_of(const node *y) { return *(const operation *const *)y->options; }

/* ---- Copying. `twins` has the copy of each value, by its number, or NULL. free() releases it. ---- */

value **new_twins(graph *to, const graph *from);

/* A result that has a twin already keeps it. */
void copy_node(graph *to, const node *y, value **twins);

/* The last keeps them too, and puts its formula in the place of each macro. */
typedef enum report_policy { DROP_REPORTS, KEEP_REPORTS, WRITE_OUT } report_policy;

/* Copies what leads from the inputs to the outputs and to the reports, and gives the outputs; or NULL, and
 * the graph has failed. */
value **copy_function(graph *to, const graph *from, const function *f, value *const *inputs,
                      report_policy reports);

/* The same, into an empty procedure. */
reams_status extract_function(procedure *to, const graph *from, const function *f, report_policy reports);

/* ---- Scans ---- */

/* The options of a node that takes a step so many times. Listed in order:
 *
 *   its inputs, and the step's   the carries; the sequences, of which the step sees one entry; constants
 *   the step's outputs           the next carries; what is stacked; terms of the totals
 *   its results                  the last carries; the stacks; the totals; for each carry its history, which
 *                                is a stack of what each step was given
 *
 * Entry t of a stack goes with entry t of the sequences, whichever way the scan runs.
 *
 * A scan that `stops` has only carries, of which the first is an int32 for each member. Once that is zero,
 * the member's further steps must change none of its results that are read. So they may be left out, and are
 * as soon as the members that run beside it have ended too. It has no derivative. */
typedef struct scan {
    const procedure *step;
    int64_t length;
    int carries, sequences, stacks, totals;
    bool reverse, stops, has_reports;
} scan;

extern operation scan_operation;
static inline const scan *scan_of(const node *y) { return y->op == &scan_operation ? y->options : NULL; }
static inline int first_history(const scan *s) { return s->carries + s->stacks + s->totals; }

/* Whether the node is needed even if its results are not. */
static inline bool reports_failures(const node *y) {
    return y->op == &report_operation || (scan_of(y) && scan_of(y)->has_reports);
}

/* Adds a scan whose step is a part of the same graph. The step's inputs are placeholders for the carries and
 * the sequences, and whatever else it reads is a constant. `plan` gives the rest, with no `step`. The node
 * has no results if the graph has failed. */
node *add_scan(graph *g, scan plan, const function *step, value *const *inputs, report_policy reports);

/* ---- Macros ---- */

/* A macro is one node that stands for a long formula round a function, its body. It is written out only when
 * a plan is made, so that a program which has its plan already is quick to build again. Its inputs are the
 * given ones, of which some may be NULL, and then the body's constants. The body's own inputs are its
 * variables and those constants, and its failures go unreported. */
node *add_macro(graph *g, const operation *op, const void *options, const function *body, int count,
                value *const *inputs, int result_count, const reams_form *forms);

/* Fills an empty procedure with the formula. Gives what that is to be called on in g, where the node's inputs
 * have twins; or NULL, and g has failed. */
value **write_out_macro(procedure *to, const node *y, graph *g, value *const *twins);

/* The procedure with none, for whatever must know each node's axes. A copy lasts as long as the graph, which
 * fails if this does. */
const procedure *without_macros(graph *owner, const procedure *p);
