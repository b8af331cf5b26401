/* What the maps and the reductions make of elements, in cells. */
#pragma once
#include "routine/cells.h"

/* For a type that is not complex, `im` is a zero. */
typedef struct element {
    reams_dtype dtype;
    int re, im;
} element;

element known_element(cells *c, reams_dtype dtype, double re, double im);

/* A record of OP_MAP, on its operands from the second on. `offset` is the result's, in its stack. */
element map_element(cells *c, const record *r, const element *operands, int64_t offset);

/* A record of OP_SUM, on one run of rows, which it overwrites. `room` holds 2 cells for each. */
element reduce_elements(cells *c, const record *r, int count, element *run, int *room);

/* `room` holds 4 cells for each term. */
element dot_elements(cells *c, int terms, const element *a, const element *b, int *room);

element add_elements(cells *c, element a, element b);

/* A real factor leaves the parts apart. */
element weigh_element(cells *c, element a, double re, double im);

/* Gives the first result. `reads` is as in a call's cell. */
int call_cells(cells *c, const record *dense, unsigned reads, int count, const int *operands);
