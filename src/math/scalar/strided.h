/* A matrix, or a vector as one column, wherever it lies. */
#pragma once
#include "math/scalar/scalar.h"

typedef struct strided {
    scalar *data; /* NULL if it is not wanted */
    index64 rows, cols, row_stride, col_stride;
} strided;

FN strided flipped(strided a) {
    strided b = {a.data, a.cols, a.rows, a.col_stride, a.row_stride};
    return b;
}

/* Whether its memory goes along the columns. */
FN bool runs_down(strided a) { return a.row_stride * a.row_stride < a.col_stride * a.col_stride; }

FN scalar *element(strided a, index64 i, index64 j) { return a.data + i * a.row_stride + j * a.col_stride; }

FN strided from_last_row(strided a) {
    a.data = element(a, a.rows - 1, 0), a.row_stride = -a.row_stride;
    return a;
}

FN strided from_last_column(strided a) {
    a.data = element(a, 0, a.cols - 1), a.col_stride = -a.col_stride;
    return a;
}

typedef struct index_list {
    int *data;
    index64 count, stride;
} index_list;

FN int *index_at(index_list list, index64 i) { return list.data + i * list.stride; }
