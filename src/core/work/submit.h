/* From views to a record. */
#pragma once
#include "core/tensor.h"
#include "core/work/routes.h"

/* The last `rank` axes of a view (0, 1 or 2) are one member; the others broadcast to the batch. */
typedef struct operand {
    const view *view; /* NULL, or without storage, when it is not wanted */
    int rank;
    bool written;
} operand;

typedef struct work {
    op_code op;
    reams_dtype dtype;
    const reams_form *batch;
    op_parameters parameter;
    operand operand[RECORD_OPERANDS];
} work;

/* Runs the work on the context's stream. An empty batch is no work. */
reams_status submit(const reams_context *ctx, const work *w);

/* The same if the back end has a route for it. Otherwise it does nothing, and the caller takes other steps.
 */
reams_status try_submit(const reams_context *ctx, const work *w, bool *taken);

bool has_route(const reams_context *ctx, const work *w);

/* The rows of the leaves, if the device would rather take this QR as a tree of small ones; or 0. A provider
 * that is preferred gets the whole. */
int64_t leaf_rows_for(const reams_context *ctx, const work *w);

/* Submits work on each element: the axes are ordered and merged to suit the memory of the operand
 * `leader`, and the last two become each member's rows and columns. */
reams_status submit_elementwise(const reams_context *ctx, const work *w, int leader);

/* Drops batch axes of extent 1, and merges neighbours that every operand steps through as one. */
void merge_batch_axes(record *r);
