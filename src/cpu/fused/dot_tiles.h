/* Dot products that follow each other and share operands, as those of a matrix product do, are one
 * instruction. Its rows are the results, row by row; and then for each term the factors of the tile's rows
 * and of its columns.
 */
#pragma once
#include "routine/cells.h"

typedef struct dot_tile {
    int rows, cols, terms;
    int cell[TILE_ROWS * TILE_COLS];
} dot_tile;

/* The largest that starts at a dot product. */
dot_tile find_dot_tile(const cells *c, int first);

/* Sets rows + cols cells, and gives whether the term has that form. */
bool factors_of_term(const cells *c, const dot_tile *t, int term, int *factors);
