/* Preconditioned conjugate gradients over any operator. kernels/block_sparse/block_vectors.h has the steps.
 */
#pragma once
#include "sparse/block/tasks.h"

/* These only enqueue. */
typedef reams_status linear_map(const reams_context *ctx, const void *self, const view *x, const view *out);

/* The positive definite matrix A + diag(shift). */
typedef struct linear_operator {
    linear_map *multiply, *precondition; /* by A, and by nearly the inverse of the whole */
    const void *self;
    const view *shift;
} linear_operator;

typedef struct cg_vectors {
    view z, p, q;
} cg_vectors;

typedef struct cg_limits {
    double tolerance; /* of the quadratic model's decrease */
    int steps;
    int between_looks; /* for which the host does not wait */
} cg_limits;

/* From x = 0. It uses `b` up, and leaves its steps and its phase in the sweeper's `seen`. */
reams_status conjugate_gradients(const reams_context *ctx, sweeper *s, const linear_operator *a,
                                 const cg_vectors *v, cg_limits limits, const view *b, const view *x);
