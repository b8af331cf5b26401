/* Sparse solves and graphs, watched from inside the stand-in driver. */
#include "check.h"
#include "emulator/emulator.h"
#include "emulator/graphs.h"

#include <string.h>

/* [2 0; 0 4] and b = [2 4], on the host. */
static reams_tensor *offsets, *indices, *values;

static reams_status solve_by_cusparse(const reams_context *plain, CUstream stream) {
    reams_context *ctx = NULL;
    reams_sparse *a = NULL;
    reams_solver *solver = NULL;
    reams_tensor *b = NULL, *x = NULL, *fetched = NULL;
    reams_derive(plain, &(reams_context_options){sizeof(reams_context_options), 0, stream, "cusparse"}, &ctx);
    reams_sparse_from_csr(ctx, 2, 2, offsets, indices, values, &a);
    if (reams_solver_new(ctx, a, NULL, &solver) == REAMS_OK) reams_copy(ctx, values, &b);
    reams_sparse_lstsq(ctx, solver, b,
                       &(reams_sparse_lstsq_options){sizeof(reams_sparse_lstsq_options), .max_iterations = 8},
                       &x, NULL);
    reams_status status = reams_copy(cpu, x, &fetched);
    if (status == REAMS_OK) CHECK(holds(cpu, fetched, VALUES(1, 1)));
    reams_close(ctx), reams_sparse_release(a), reams_solver_release(solver);
    drop(&b), drop(&x), drop(&fetched);
    return status;
}

/* On the second GPU, which nothing else holds open, so that it starts and stops each time. A first solve on
 * another stream loads the kernels; each stream starts cuSPARSE for itself. */
static void any_step_may_fail_and_all_is_released(void) {
    static const char *const causes[] = {"cuSPARSE's start-up", "CreateCsr",           "CreateDnVec",
                                         "workspace query",     "cuSPARSE's SpMV",     "begin a graph",
                                         "end a graph",         "instantiate a graph", "launch a graph",
                                         "launch a kernel",     "copy from the GPU"};
    enum { CAUSES = sizeof causes / sizeof *causes };
    CUstream stream = NULL, other = NULL;
    CHECK(cuStreamCreate(&stream, 0) == CUDA_SUCCESS && cuStreamCreate(&other, 0) == CUDA_SUCCESS);
    int before = emulator_live_objects(), seen = 0;
    for (int step = 1, unused = 0; !unused; step++) {
        reams_context *plain = NULL;
        OK(reams_open("cuda:1", &plain));
        OK(solve_by_cusparse(plain, other));
        emulator_fail_call(step);
        bool failed = solve_by_cusparse(plain, stream) != REAMS_OK;
        unused = emulator_fail_call(0);
        int seen_earlier = seen;
        for (int k = 0; failed && k < CAUSES; k++)
            seen |= (strstr(reams_last_error(), causes[k]) != NULL) << k;
        if (seen != seen_earlier) OK(solve_by_cusparse(plain, stream));
        reams_close(plain);
        CHECK(emulator_live_objects() == before);
    }
    CHECK(seen == (1 << CAUSES) - 1);
    cuStreamDestroy(stream), cuStreamDestroy(other);
}

static void steps_replay_as_a_graph(const reams_context *ctx) {
    reams_sparse *a = NULL;
    reams_solver *solver = NULL;
    reams_tensor *b = NULL, *x = NULL;
    OK(reams_sparse_from_csr(ctx, 2, 2, offsets, indices, values, &a));
    OK(reams_solver_new(ctx, a, NULL, &solver));
    OK(reams_copy(ctx, values, &b));
    OK(reams_sparse_lstsq(ctx, solver, b, NULL, &x, NULL));
    int launches = emulator_graph_launches(), objects = emulator_live_objects();
    OK(reams_sparse_lstsq(ctx, solver, b, NULL, &x, NULL));
    CHECK(emulator_graph_launches() > launches && emulator_live_objects() == objects);
    drop(&b), drop(&x), reams_solver_release(solver), reams_sparse_release(a);
}

static void products_join_the_callers_graph(const reams_context *plain, const char *provider) {
    reams_context_options options = {sizeof options, .provider = provider};
    reams_context *ctx = NULL;
    reams_sparse *a = NULL, *another = NULL;
    reams_solver *solver = NULL;
    reams_tensor *x = NULL, *fresh = NULL;
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    CHECK(cuStreamCreate((CUstream *)&options.stream, 0) == CUDA_SUCCESS);
    OK(reams_derive(plain, &options, &ctx));
    OK(reams_sparse_from_csr(ctx, 2, 2, offsets, indices, values, &a));
    OK(reams_solver_new(ctx, a, NULL, &solver));
    OK(reams_copy(ctx, values, &x));
    OK(reams_copy(ctx, values, &fresh));

    CHECK(cuStreamBeginCapture(options.stream, CU_STREAM_CAPTURE_MODE_GLOBAL) == CUDA_SUCCESS);
    FAILS(reams_sparse_lstsq(ctx, solver, x, NULL, &x, NULL), "cannot be captured");
    FAILS(reams_sparse_from_csr(ctx, 2, 2, offsets, indices, values, &another), "cannot be captured");
    OK(reams_sparse_set_values(ctx, a, fresh));
    OK(reams_sparse_multiply(ctx, a, x, 1, &x)); /* by way of scratch, since the output is the input */
    CHECK(cuStreamEndCapture(options.stream, &graph) == CUDA_SUCCESS);
    CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0) == CUDA_SUCCESS);
    CHECK(holds(ctx, x, VALUES(2, 4)));
    CHECK(cuGraphLaunch(executable, options.stream) == CUDA_SUCCESS);
    CHECK(holds(ctx, x, VALUES(4, 16)));
    OK(reams_copy(ctx, x, &fresh));
    CHECK(cuGraphLaunch(executable, options.stream) == CUDA_SUCCESS);
    CHECK(holds(ctx, x, VALUES(16, 256)));

    cuGraphDestroy(graph), cuGraphExecDestroy(executable);
    drop(&x), drop(&fresh), reams_solver_release(solver), reams_sparse_release(a), reams_close(ctx);
    cuStreamDestroy(options.stream);
}

void run_tests(reams_context *ctx) {
    offsets = tensor_of(cpu, REAMS_INT32, SHAPE(3), COUNTING),
    indices = tensor_of(cpu, REAMS_INT32, SHAPE(2), COUNTING);
    values = tensor_of(cpu, REAMS_FLOAT64, SHAPE(2), VALUES(2, 4));
    steps_replay_as_a_graph(ctx);
    cuCtxPushCurrent(NULL);
    any_step_may_fail_and_all_is_released();
    products_join_the_callers_graph(ctx, "tile");
    products_join_the_callers_graph(ctx, "cusparse");
    cuCtxPopCurrent(NULL);
    drop(&offsets), drop(&indices), drop(&values);
}
