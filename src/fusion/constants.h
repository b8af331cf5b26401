/* Unfused, each mask and number of a formula costs a launch. So those that are equal are made once. */
#pragma once
#include "graph/graph.h"

/* The nodes of a graph that follow from no input, and give at most a matrix. It starts as {0}. */
typedef struct constants {
    int count;
    const node *nodes[64];
} constants;

/* An earlier value that is equal to the result of this node; or else that itself, which is noted if it is a
 * constant. */
value *first_equal_constant(constants *seen, const node *y);
