/* Getting a record's matrices to a routine that wants them packed, and back: scratch that is freed together,
 * and the steps of kernels/variants.h. Calls on a stage do nothing once one has failed, so a routine reads as
 * a list. */
#pragma once
#include "core/cancel.h"
#include "cuda/packing.h"
#include "kernels/variants.h"

typedef struct stage {
    const reams_context *ctx;
    const record *r;
    const stack *info;
    reams_status status;
    int count;
    packed scratch[10];
} stage;

/* Starts with every status fine. Closing returns the first failure. */
stage stage_open(const reams_context *ctx, const record *r);
reams_status stage_close(stage *s);

/* Whether a vendor's routine should be called now. */
static inline bool stage_runs(stage *s) {
    if (s->status == REAMS_OK) s->status = check_cancelled(s->ctx);
    return s->status == REAMS_OK && !s->ctx->compile_only;
}

/* Column-major scratch with a member for each of the batch, one after another; or plain bytes. */
stack stage_new(stage *s, reams_dtype dtype, int64_t rows, int64_t cols);
void *stage_bytes(stage *s, int64_t bytes);

/* Row-major room in which to work out a result of that shape: `out` itself if it is laid out just as scratch
 * would be, which leaves STAGE_OUT only the failed members to mark. */
stack stage_row_major(stage *s, const stack *out, int64_t rows, int64_t cols);

/* The stack itself if it is column-major, and otherwise such a copy. What is broadcast stays so. */
stack stage_column_major(stage *s, const stack *from);

/* An array on the GPU of pointers to the members. */
void *stage_pointers(stage *s, const stack *of);

/* Does nothing if `to` is not wanted. The other operands may be NULL. */
typedef struct staged {
    const stack *to, *from, *order, *largest;
    int64_t plan;
} staged;

void stage_step(stage *s, staging_step step, const staged *operands);

/* The same for a step of kernels/gpu/staging.h, on a record that has its operands. */
reams_status launch_small_step(const reams_context *ctx, staging_step step, record *r);

/* The largest entry in each column of operand 0. */
stack stage_largest(stage *s);

/* A screened copy of what the plan reads of operand 0, with room for `width` columns. */
stack stage_input(stage *s, int plan, int64_t width, const stack *largest);

/* For OP_SUBSTITUTE: screens the triangles, and gives the right-hand sides, swapped and conjugated as the
 * plan says: conj(A) x = b is solved as A conj(x) = conj(b). They are packed by rows or by columns. The
 * solutions go back by a plan too. */
stack stage_sides(stage *s, bool by_rows, stack *order);
void stage_solutions(stage *s, const stack *x, const stack *order, int plan);

static inline char *member_address(const stack *packed_stack, int64_t member, int64_t elements) {
    return (char *)packed_stack->data + member * elements * reams_dtype_size(packed_stack->dtype);
}
