/* Cutting a call's batch into chunks that follow one another in row-major order. */
#pragma once
#include "command.h"

typedef struct batch_plan {
    reams_form inputs[REAMS_MAX_INPUTS], outputs[REAMS_MAX_OUTPUTS];
    int32_t input_axes[REAMS_MAX_INPUTS], axes; /* leading axes that are the batch */
    int64_t members;
    int64_t step[REAMS_MAX_DIMS]; /* a whole chunk's extents */
} batch_plan;

typedef struct chunk {
    int64_t start[REAMS_MAX_DIMS], shape[REAMS_MAX_DIMS];
} chunk;

int64_t count_of(int32_t ndim, const int64_t *shape);

/* A row-major tensor without memory, for calls that look only at forms and strides. */
reams_status stand_in(const reams_context *ctx, const reams_form *form, reams_tensor **out);

/* Checks the call on the plan's inputs, and fills in the rest. */
reams_status plan_batch(const reams_context *ctx, const command *c, batch_plan *plan);

/* The chunk of the batch that begins at this member, and what it needs of input k. */
chunk batch_chunk(const batch_plan *plan, int64_t member);
chunk input_chunk(const batch_plan *plan, const chunk *batch, int k);
