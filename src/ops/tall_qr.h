/* The QR of a very tall matrix, by a tree of small ones. */
#pragma once
#include "graph/operation.h"

/* The options of qr. */
typedef struct qr_options {
    int mode;
    int is_in_range; /* no column's length can overflow or underflow */
} qr_options;

/* For a call of qr that is not complete, with leaves of so many rows, which is at least twice the columns. */
reams_status run_qr_as_tree(const reams_context *ctx, const call *c, int64_t leaf_rows);
