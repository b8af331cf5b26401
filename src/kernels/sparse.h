/* The operands of sparse records. This file has no scalar type, so the host's code includes it too. */
#pragma once
#include "kernels/portable.h"

/* A CSR matrix, a vector that it multiplies, the product, and the state of a solve. */
enum { CSR_OFFSETS, CSR_INDICES, CSR_VALUES, CSR_TILES, CSR_INPUT, CSR_OUTPUT, CSR_PIECES, CSR_STATE };

/* to[i] = the sum of from[order[k]] over runs[i] <= k < runs[i + 1]. Without runs, k = i. */
enum { GATHER_TO, GATHER_FROM, GATHER_ORDER, GATHER_RUNS };

/* The rows are cut into tiles, each about what a block of GPU threads can load at once. CSR_TILES has `rows`
 * of them, and then `cols` more that are the pieces of split rows. */
enum { TILE_ENTRIES = 2048, TILE_ROWS = 1024, LONG_ROW = 512, BUNDLE_ROWS = 4, PIECE_ENTRIES = 16384 };

typedef enum tile_kind {
    SHORT_ROWS, /* with the entries from `first` to `end` */
    BUNDLE,     /* long rows that have the same columns; the entries are the first row's */
    SPLIT_ROW,  /* the sum of the pieces from `first` to `end` */
} tile_kind;

typedef struct ALIGNED(16) tile {
    index64 row, first, end;
    int rows, kind;
} tile;

FN bool has_wide_indices(const stack *s) { return s->dtype == 5; }

FN index64 index_at(const void *indices, bool wide, index64 i) {
    return wide ? ((const index64 *)indices)[i] : ((const int *)indices)[i];
}
