/* The text of a Matrix Market file (Boisvert, Pozo and Remington, 1996), as a list of entries. */
#pragma once
#include "core/form.h"

typedef struct market_matrix {
    int64_t rows, cols, count;
    reams_dtype dtype; /* float64, complex128 or int64 */
    bool is_array;     /* the file lists every element */

    /* Indices count from 0, and the triangle that a symmetric file leaves out is here too. */
    int64_t *row_of, *col_of;
    char *values;

    int system_error; /* the errno, if the file could not be opened or read */
} market_matrix;

/* The file may be gzipped. After a failure too, free_market_matrix releases what was made. */
reams_status parse_matrix_market(const char *path, market_matrix *m);
void free_market_matrix(market_matrix *m);
