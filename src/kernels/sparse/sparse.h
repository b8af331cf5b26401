/* The operands of sparse records. This file has no scalar type, so the host's code includes it too. */
#pragma once
#include "kernels/addressing.h"

/* A CSR matrix, a vector that it multiplies, the product, and the state of a solve. */
enum { CSR_OFFSETS, CSR_INDICES, CSR_VALUES, CSR_TILES, CSR_INPUT, CSR_OUTPUT, CSR_PIECES, CSR_STATE };

/* to[i] = the sum of from[order[k]] over runs[i] <= k < runs[i + 1]. Without runs, k = i. */
enum { GATHER_TO, GATHER_FROM, GATHER_ORDER, GATHER_RUNS };

/* The rows are cut into tiles, each about what a block of GPU threads can load at once. CSR_TILES has `rows`
 * of them, then `cols` more that are the pieces of split rows, and then the tiles' details.
 *
 * Neighbouring rows often have the same columns: in a Jacobian those of one residual block, and in its
 * transpose those of one parameter block. A tile reads such columns, and the input there, only once. */
enum { TILE_ENTRIES = 2048, TILE_ROWS = 1024, LONG_ROW = 512, BUNDLE_ROWS = 4, PIECE_ENTRIES = 16384 };

typedef enum tile_kind {
    SHORT_ROWS, /* with `count` entries from `first` on */
    BUNDLE,     /* long rows that have the same columns; `count` and `first` are the first row's */
    SPLIT_ROW,  /* the sum of `count` pieces from `first` on */
} tile_kind;

typedef struct ALIGNED(16) tile {
    index64 row, first;
    index64 details; /* bytes from CSR_TILES to a short_row for each row, and then the list of columns */
    int count;
    unsigned rows : 12, kind : 4;
    unsigned listed : 16; /* columns; if as many as the entries, the matrix's own indices are the list */
} tile;

/* Where a row is among its tile's entries, and in its list of columns. */
typedef struct short_row {
    unsigned entry : 11, column : 11, length : 10;
} short_row;

FN index64 bytes_before_list(int rows) { return (index64)sizeof(short_row) * (rows + rows % 2); }

FN bool has_wide_indices(const stack *s) { return s->dtype == 5; }

FN index64 index_at(const void *indices, bool wide, index64 i) {
    return wide ? ((const index64 *)indices)[i] : ((const int *)indices)[i];
}
