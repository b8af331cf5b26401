/* The arithmetic on panels, which numbers.c is compiled to for each type and instruction set. */
#pragma once
#include "sparse/cholesky/schedule.h"

typedef struct factorisation {
    const factor_shape *shape;
    void *l; /* the panels */
    const void *values, *shift;
} factorisation;

typedef struct panel_code {
    int lanes;
    int64_t step_bytes; /* of scratch, which also needs an int32_t for each row */

    /* Gives the first column whose pivot is bad, or the order. */
    int32_t (*run_steps)(const factorisation *f, const step *steps, int64_t count, void *scratch);

    /* Solves for up to `lanes` columns of x from `first`. The scratch has a vector for each row. */
    void (*solve)(const factorisation *f, void *x, int64_t sides, int64_t first, void *scratch);
} panel_code;
