/* The text of a Matrix Market file (Boisvert, Pozo and Remington, 1996), as a list of entries. */
#pragma once
#include "core/form.h"

#include <stdio.h>

typedef struct market_matrix {
    int64_t rows, cols, count;
    reams_dtype dtype; /* float64, complex128 or int64 */
    bool is_array;     /* the file lists every element */

    /* Indices count from 0, and the triangle that a symmetric file leaves out is here too. */
    int64_t *row_of, *col_of;
    char *values;
} market_matrix;

/* After a failure too, free_market_matrix releases what was made. */
reams_status parse_matrix_market(FILE *file, market_matrix *m);
void free_market_matrix(market_matrix *m);
