/* Issuing the records of kernels/block_sparse/block_work.h. They go to the context's stream unordered against
 * any other, so whoever owns their memory waits before it is used elsewhere. */
#pragma once
#include "kernels/block_sparse/block_work.h"
#include "sparse/block/holdings.h"

/* A record's parameters and operands. */
typedef struct block_task {
    block_visit visit;
    block_shape shape;
    int64_t count;
    void *out;
    const void *base, *left, *right, *input, *list;
    double factor;
    int64_t row_stride, col_stride; /* of `out`, for a gather or a scatter */
} block_task;

reams_status run_task(const reams_context *ctx, reams_dtype dtype, const block_task *task);

/* ---- Sums of terms that are sorted by their targets ---- */

enum { MOST_LEVELS = 8 };

/* Runs of the first level sum terms, and those of later ones sum partial sums. */
typedef struct sum_plan {
    const void *terms;
    int64_t term_count;
    int blocks_in_term, levels;
    const void *runs[MOST_LEVELS];
    int64_t run_count[MOST_LEVELS];
    view partial;
} sum_plan;

/* On the host. Target t has the terms from starts[t] up to starts[t + 1], and at most `widest` numbers. */
typedef struct sorted_terms {
    const block_term *terms;
    int blocks_in_term;
    const int32_t *starts;
    int64_t targets, widest;
} sorted_terms;

/* The terms must last as long as the plan. */
reams_status plan_sums(const reams_context *ctx, holdings *h, reams_dtype dtype, const sorted_terms *given,
                       sum_plan *p);

/* Runs a task of BLOCK_MULTIPLY_BACK or BLOCK_PAIRS, which needs no count or list. It writes every target. */
reams_status sum_terms(const reams_context *ctx, const sum_plan *plan, const block_task *task);

/* ---- Sweeps ---- */

typedef struct sweeper {
    view state, parts;
    sweep_state seen; /* by the latest look */
} sweeper;

reams_status open_sweeper(const reams_context *ctx, holdings *h, sweeper *out);

/* Before the first sweep, and after one that was cancelled. */
reams_status reset_sweeper(const reams_context *ctx, sweeper *s);

/* The first vector gives the type and the length. */
typedef struct sweep_task {
    block_visit visit;
    const view *vectors[4];
    int total;
    double factor;
} sweep_task;

reams_status run_sweep(const reams_context *ctx, const sweeper *s, const sweep_task *task);

/* Waits, and copies the state to `seen`. */
reams_status look_at_sweeps(const reams_context *ctx, sweeper *s);
