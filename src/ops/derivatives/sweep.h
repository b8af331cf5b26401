/* The walk over a function's nodes that finds its derivatives, and the rule of a scan, which walks its step.
 */
#pragma once
#include "graph/function.h"

/* How a value depends on the function's inputs. */
enum {
    MOVES = 1,
    IS_WANTED = 2,   /* it depends on an input whose gradient is asked for */
    IS_SHIFTING = 4, /* it is a reach that may be another at the next point */
    IS_LOOPED = 8,   /* it is worked out in the step of a scan */
};

/* What a sweep knows of a value. */
typedef struct slot {
    value *bar, *reach;
    unsigned marks;
    bool is_input;
} slot;

/* From the marks of the inputs to those of the outputs. A failure is that of `g`. */
void mark_outputs(graph *g, const procedure *p, slot *inputs, slot *outputs);

/* From the marks of the inputs and the cotangents of the outputs to the cotangents of the inputs, through the
 * nodes that follow `before`, or all if that is NULL. Of inputs that are one value, the first gets it all. */
void sweep_back(graph *g, const node *before, const function *f, slot *inputs, const slot *outputs);

/* The same two for the node of a scan. The first also gives each carry the marks that any step gives it. */
void mark_scan(graph *g, const node *y, slot *inputs, slot *results);
void scan_backward(graph *g, const node *y, slot *inputs, const slot *results);
