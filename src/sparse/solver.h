/* An iterative solver: its memory, and the parts of a solve. kernels/sparse/solve_state.h explains sweeps. */
#pragma once
#include "core/scratch_keeper.h"
#include "core/work/replay.h"
#include "kernels/sparse/solve_state.h"
#include "sparse/matrix.h"

/* The blocks of one size, which are factored as one batch. */
typedef struct block_group {
    int64_t size, count, start;
} block_group;

/* Named as in solve_state. */
// clang-format off
typedef enum solver_array {
    ARRAY_B, ARRAY_R, ARRAY_Q,
    ARRAY_X, ARRAY_GUESS, ARRAY_DAMP, ARRAY_NORMS, ARRAY_WEIGHTS, ARRAY_S, ARRAY_Z, ARRAY_P, ARRAY_H, ARRAY_E,
    ARRAY_SQUARES, ARRAY_PARTIAL, ARRAY_REPORT,
    ARRAY_PLACES, ARRAY_BLOCKS, ARRAY_FACTORS, ARRAY_FAILURES,
    SOLVER_ARRAYS
} solver_array;
// clang-format on

enum { REPLAYED_STEPS = 8, SUMMARY_EVENTS = 64 };

struct reams_solver {
    reams_sparse *a;
    reams_solver_options options;
    view array[SOLVER_ARRAYS];
    block_group *groups;
    int64_t group_count;
    scratch_keeper keeper;
    replayable steps[2]; /* of each method */
    int flags;           /* for the sweeps that are issued now */
    const char *product_provider;

    solve_report report; /* the host's copy */
    solve_state solved;  /* as the method left it, while x is being verified */
    reams_summary summary;
    reams_iteration *history;
    reams_event events[SUMMARY_EVENTS];
};

static inline void *array_data(const reams_solver *s, solver_array which) {
    return s->array[which].storage ? view_data(&s->array[which]) : NULL;
}

static inline bool has_blocks(const reams_solver *s) { return s->groups; }

/* ---- blocks.c ---- */

reams_status lay_out_blocks(const reams_context *ctx, reams_solver *s);

/* Turns the blocks into their Cholesky factors. */
reams_status factor_blocks(const reams_context *ctx, const reams_solver *s);

/* ---- sweeps.c ---- */

/* Sets the state on the device, and the host's copy. */
reams_status upload_state(const reams_context *ctx, reams_solver *s, const solve_state *k);
reams_status download_report(const reams_context *ctx, reams_solver *s);

/* How many steps to issue before the next look at the report. */
int64_t next_run(const reams_solver *s, int64_t shortest);

/* These only enqueue, unless rows are split over processes. */
reams_status issue_start(const reams_context *ctx, reams_solver *s);
reams_status issue_correction_start(const reams_context *ctx, reams_solver *s);
reams_status issue_steps(const reams_context *ctx, reams_solver *s, reams_method method, int64_t count);
reams_status issue_last_move(const reams_context *ctx, reams_solver *s);
reams_status issue_answer(const reams_context *ctx, reams_solver *s);

/* r and s afresh, for the array that the state has as its x. */
reams_status issue_residuals(const reams_context *ctx, reams_solver *s, solver_array x, conclusion then);

/* One visit of kernels/sparse/refinement.h, whose sums the state then has. */
reams_status issue_totals(const reams_context *ctx, reams_solver *s, visit_kind kind);
