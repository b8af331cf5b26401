/* The shape of L: panels of consecutive columns that have the same rows, each kept as a dense row-major
 * matrix. Rows and columns are those of P A P'. */
#pragma once
#include "sparse/cholesky/elimination.h"

/* A panel is worked on a slice of rows at a time. The first slice holds the whole diagonal block. */
enum { WIDEST_PANEL = 128, SLICE_ROWS = 256 };

typedef struct panel {
    int32_t first, width; /* its columns, which are also its first rows */
    int32_t height;
    int32_t stride; /* whole vectors */
    int32_t parent; /* the panel whose columns hold its next row, or NONE */
    int64_t rows_at, values_at;
} panel;

/* The part of a block of A that lies in one panel. */
typedef struct piece {
    int64_t offset;
    int32_t row, col, height, width;
    int32_t row_step, col_step;
} piece;

/* An earlier panel's rows from `first` to `end` are among this one's columns. So this one loses the product
 * of all its rows from `first` with those. */
typedef struct update {
    int32_t source, first, end;
} update;

typedef struct factor_shape {
    int32_t count;
    panel *panels;
    int32_t *panel_of, *row_in_a; /* for each column */
    int64_t *piece_starts;        /* for each panel */
    piece *pieces;
    int64_t all_rows;
    cholesky_cost cost;
    array_pile memory;

    /* These grow with the fill, and so wait for list_rows. */
    int32_t *rows;
    int64_t *update_starts;
    update *updates;
} factor_shape;

/* For vectors of `lanes` numbers. It leaves the cost's bytes. Release s->memory after a failure too. */
reams_status cut_into_panels(const block_pattern *a, const elimination *e, int lanes, factor_shape *s);

reams_status list_rows(const elimination *e, factor_shape *s, array_pile *memory);
