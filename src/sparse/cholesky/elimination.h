/* The order in which the runs of a block pattern are eliminated, and the fill that it gives. */
#pragma once
#include "sparse/cholesky/arrays.h"
#include "sparse/cholesky/pattern.h"

enum { NONE = -1 };

/* Runs are numbered by their turn here, and the empty ones have none. */
typedef struct elimination {
    int32_t count;
    int32_t *turn_of; /* by the pattern's own numbers */
    int32_t *first;   /* each run's first row in P A P', and then the order */
    int32_t *parent;  /* the first later run in its column of L. A subtree's runs are consecutive. */
    int32_t *below;   /* the rows in that column under the diagonal block */

    /* The runs with which each shares a block of A, perhaps more than once. */
    int64_t *starts;
    int32_t *neighbours;
    array_pile memory;
} elimination;

/* Release e->memory after a failure too. */
reams_status plan_elimination(const block_pattern *a, elimination *e);

static inline int32_t run_size(const elimination *e, int32_t run) {
    return e->first[run + 1] - e->first[run];
}
