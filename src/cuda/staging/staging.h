/* Getting a record's matrices to a routine that wants them packed, and back, by the steps of
 * kernels/variants.h. */
#pragma once
#include "cuda/staging/packing.h"
#include "kernels/variants.h"

typedef struct stage {
    launch_list *list;
    const record *r;
    const stack *info;
} stage;

/* Starts with every status fine. */
stage stage_open(launch_list *l, const record *r);

/* Column-major scratch with a member for each of the batch, one after another. */
stack stage_new(stage *s, reams_dtype dtype, int64_t rows, int64_t cols);

/* The same with the members side by side at each entry, for a kernel that gives them a few threads each. */
stack stage_interleaved(stage *s, reams_dtype dtype, int64_t rows, int64_t cols);

/* Row-major room in which to work out a result of that shape: `out` itself if it is laid out just as scratch
 * would be, which leaves STAGE_OUT only the failed members to mark. */
stack stage_row_major(stage *s, const stack *out, int64_t rows, int64_t cols);

/* The stack itself if it is column-major, and otherwise such a copy. What is broadcast stays so. */
stack stage_column_major(stage *s, const stack *from);

/* An array on the GPU of pointers to the members. */
stack stage_pointers(stage *s, const stack *of);

/* Does nothing if `to` is not wanted. The other operands may be NULL. */
typedef struct staged {
    const stack *to, *from, *order, *largest;
    int64_t plan;
} staged;

void stage_step(stage *s, staging_step step, const staged *operands);

/* Calls a vendor's routine on the stage's record, with these for its first operands. */
typedef struct call_operands {
    stack operand[4];
} call_operands;

void stage_call(stage *s, vendor which, vendor_call *call, const call_operands *given);

lister list_pivot_product;

/* Runs kernels/blocked/mend.h: all of OP_REFACTOR, or the end of OP_SUBSTITUTE. */
lister list_mending;

/* For OP_LU: delivers the factors, whose rows are first put in that order if one is given. */
void stage_lu_factors(stage *s, const stack *factors, const stack *order);

/* The largest entry in each column of operand 0. */
stack stage_largest(stage *s);

/* A screened copy of what the plan reads of operand 0. It is finite, as vendors' routines need. */
stack stage_input(stage *s, int plan, const stack *largest);

/* For OP_SUBSTITUTE: screens the triangles, and gives the right-hand sides, swapped and conjugated as the
 * plan says: conj(A) x = b is solved as A conj(x) = conj(b). They are packed by rows or by columns. The
 * solutions go back by a plan too, and are mended where they are not finite. */
stack stage_sides(stage *s, bool by_rows, stack *order);
void stage_solutions(stage *s, const stack *x, const stack *order, int plan);
