/* Making and releasing a solver. */
#include "sparse/solver.h"

#include "graph/elements.h"

#include <stdlib.h>

static reams_status check_options(reams_solver_options *o) {
    if (o->method != REAMS_CGNR && o->method != REAMS_LSMR)
        return refuse("the method must be REAMS_CGNR or REAMS_LSMR, got %d", o->method);
    if (o->preconditioner < REAMS_PRECONDITION_AUTO || o->preconditioner > REAMS_PRECONDITION_BLOCK_JACOBI)
        return refuse("there is no preconditioner %d", o->preconditioner);
    bool blocks_given = o->block_sizes || o->block_count;
    if (blocks_given && o->preconditioner == REAMS_PRECONDITION_AUTO)
        o->preconditioner = REAMS_PRECONDITION_BLOCK_JACOBI;
    if (o->preconditioner != REAMS_PRECONDITION_BLOCK_JACOBI)
        return blocks_given ? refuse("blocks are given, but the preconditioner is not block Jacobi")
                            : REAMS_OK;
    return o->block_sizes ? REAMS_OK : refuse("block Jacobi needs the sizes of the blocks");
}

static reams_status make_arrays(const reams_context *ctx, reams_solver *s) {
    for (solver_array which = ARRAY_B; which <= ARRAY_REPORT; which++) {
        int64_t length = which < ARRAY_X          ? s->a->shape[0]
                         : which <= ARRAY_SQUARES ? s->a->shape[1]
                         : which == ARRAY_PARTIAL ? SUMS * MOST_PARTS
                                                  : (int64_t)(sizeof(solve_report) / sizeof(double));
        TRY(new_vector(ctx, which < ARRAY_SQUARES ? matrix_dtype(s->a) : REAMS_FLOAT64, length,
                       &s->array[which]));
    }
    return fill_view(ctx, &s->array[ARRAY_PARTIAL], 0);
}

static reams_status prepare(const reams_context *ctx, const reams_solver_options *given, reams_solver *s) {
    TRY(check_matrix_device(ctx, s->a));
    TRY(read_options(given, &s->options, sizeof s->options));
    TRY(check_options(&s->options));
    if (is_capturing(ctx)) return refuse("it waits for the GPU, and cannot be captured in a CUDA graph");
    if (s->options.block_sizes) TRY(lay_out_blocks(ctx, s));
    s->options.block_sizes = NULL; /* they are the caller's */
    return make_arrays(ctx, s);
}

reams_status reams_solver_new(const reams_context *ctx, reams_sparse *a, const reams_solver_options *options,
                              reams_solver **out) {
    if (!ctx || !a) return null_handle("solver_new");
    REQUIRE("solver_new", out);
    reams_solver *s = host_zeros(sizeof *s);
    if (!s) return blame("solver_new", REAMS_ERROR_MEMORY);
    s->a = a, atomic_fetch_add(&a->references, 1);
    reams_status status = prepare(ctx, options, s);
    if (status == REAMS_OK)
        *out = s;
    else
        reams_solver_release(s);
    return blame("solver_new", status);
}

void reams_solver_release(reams_solver *solver) {
    if (!solver) return;
    for (int k = 0; k < COUNT_OF(solver->steps); k++) forget_recording(solver->a->device, &solver->steps[k]);
    release_kept_scratch(&solver->keeper);
    for (int which = 0; which < SOLVER_ARRAYS; which++) storage_release(solver->array[which].storage);
    reams_sparse_release(solver->a);
    free(solver->groups), free(solver->history), free(solver);
}
