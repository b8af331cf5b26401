/* From views to a record, and from a record to the provider that runs it. */
#pragma once
#include "core/tensor.h"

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
    double parameter[RECORD_PARAMETERS];
    int64_t whole;
    operand operand[RECORD_OPERANDS];
} work;

/* Runs the work on the context's stream. An empty batch is no work. */
reams_status submit(const reams_context *ctx, const work *w);

/* Whether the back end has a kernel for the work that beats its separate steps, and is not passed over in
 * favour of another provider. */
bool is_fused(const reams_context *ctx, const work *w);

/* Submits work on each element: the axes are ordered and merged to suit the memory of the operand
 * `leader`, and the last two become each member's rows and columns. */
reams_status submit_elementwise(const reams_context *ctx, const work *w, int leader);

/* Drops batch axes of extent 1, and merges neighbours that every operand steps through as one. */
void merge_batch_axes(record *r);

/* Picks a provider and runs it. For a back end's own steps, whose memory the outer record has claimed. */
reams_status run_record(const reams_context *ctx, const record *r);

/* Housekeeping such as a copy does not count as the provider of the call around it. */
const char *swap_last_provider(const char *name);
