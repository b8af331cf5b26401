/* The analysis of a matrix's pattern, on the host: checks, sorted rows without duplicates, and the transpose.
 */
#pragma once
#include "core/memory.h"
#include "kernels/sparse/sparse.h"

/* An array of int32 or int64. */
typedef struct index_list {
    void *data;
    bool wide;
} index_list;

static inline int64_t index_of(index_list list, int64_t i) { return index_at(list.data, list.wide, i); }

/* A caller's entries. `row_list` has the offsets of CSR, or a row for each entry. */
typedef struct given_pattern {
    int64_t rows, cols, count;
    bool is_csr;
    index_list row_list, columns;
} given_pattern;

typedef struct pattern {
    int64_t entries;
    bool wide;
    index_list offsets[2], indices[2]; /* of A and of A' */

    /* Entry e of A sums the given values order[k] over runs[e] <= k < runs[e + 1]. There are no runs without
     * duplicates, and no order if the entries came in order. Entry e of A' is entry mirror[e] of A. */
    index_list order, runs, mirror;
} pattern;

/* The indices are as wide as the given columns, or wider if they must be. After a failure too, free_pattern
 * releases what was made. */
reams_status analyse_pattern(const given_pattern *given, pattern *p);
void free_pattern(pattern *p);

/* One side's CSR_TILES (see kernels/sparse/sparse.h), which the caller frees. */
typedef struct tiling {
    void *data;
    int64_t bytes, count, pieces;
} tiling;

reams_status cut_into_tiles(int64_t rows, index_list offsets, index_list indices, tiling *out);
