/* Cards with less than an H100 has. Each test opens the second GPU afresh, and so as the environment says. */
#include "check.h"
#include "cuda/nvidia/driver.h"
#include "emulator/emulator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static reams_context *with_options(const reams_context *plain, const char *provider, CUstream stream) {
    reams_context *ctx = NULL;
    OK(reams_derive(
        plain,
        &(reams_context_options){sizeof(reams_context_options), .provider = provider, .stream = stream},
        &ctx));
    return ctx;
}

/* Of a matrix whose columns are 3 times those of a permutation: U is 3 I. */
static int launches_off_chip_in_lu(const reams_context *ctx, int64_t rows, int64_t cols) {
    double *values = calloc((size_t)(rows * cols), sizeof *values);
    CHECK(values);
    for (int64_t j = 0; j < cols; j++) values[(rows - 1 - j) * cols + j] = 3;
    reams_tensor *a = tensor_of(ctx, REAMS_FLOAT64, SHAPE(rows, cols), rows * cols, values), *lu = NULL,
                 *pivots = NULL;
    int before = emulator_launches_off_chip();
    OK(reams_lu_factor(ctx, a, &lu, &pivots, NULL));
    int launches = emulator_launches_off_chip() - before;
    CHECK(!strcmp(reams_last_provider(), "blocked"));
    reams_tensor *host = fetch(ctx, lu);
    for (int64_t i = 0; i < cols * cols; i++)
        CHECK(fabs(cabs(((double complex *)reams_data(host))[i]) - (i % (cols + 1) ? 0 : 3)) < 1e-13);
    drop(&a), drop(&lu), drop(&pivots), drop(&host), free(values);
    return launches;
}

static void panels_fit_64_kibibytes(void) {
    reams_context *plain = NULL;
    setenv("EMULATOR_SHARED_LIMIT", "65536", true);
    OK(reams_open("cuda:1", &plain));
    reams_context *ctx = with_options(plain, "blocked", NULL);
    CHECK(launches_off_chip_in_lu(ctx, 300, 20) == 0);
    CHECK(launches_off_chip_in_lu(ctx, 1024, 5) == 0); /* the tallest that fits */
    CHECK(launches_off_chip_in_lu(ctx, 1025, 5) > 0);
    reams_close(ctx), reams_close(plain);
    unsetenv("EMULATOR_SHARED_LIMIT");
}

static void invert_by_staging(const reams_context *ctx) {
    reams_tensor *a = tensor_of(ctx, REAMS_FLOAT64, SHAPE(2, 2), VALUES(4, 0, 0, 2)), *x = NULL, *info = NULL;
    OK(reams_inv(ctx, a, &x, NULL));
    CHECK(holds(ctx, x, VALUES(0.25, 0, 0, 0.5)));
    OK(reams_inv(ctx, a, &x, &info)); /* released while the work is queued */
    drop(&a), drop(&x), drop(&info);
}

static void capture_needs_no_scratch(const reams_context *direct, const reams_context *staging,
                                     CUstream stream) {
    reams_tensor *a = tensor_of(direct, REAMS_FLOAT64, SHAPE(2, 2), VALUES(4, 0, 0, 2)), *x = NULL,
                 *info = NULL;
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL) == CUDA_SUCCESS);
    OK(reams_inv(direct, a, &x, &info));
    FAILS(reams_inv(staging, a, &x, &info), "cuda:1 has no memory pools");
    CHECK(cuStreamEndCapture(stream, &graph) == CUDA_SUCCESS);
    CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0) == CUDA_SUCCESS);
    CHECK(cuGraphLaunch(executable, stream) == CUDA_SUCCESS);
    CHECK(holds(direct, x, VALUES(0.25, 0, 0, 0.5)));
    cuGraphExecDestroy(executable), cuGraphDestroy(graph);
    drop(&a), drop(&x), drop(&info);
}

static void plain_allocations_stand_in_for_a_pool(void) {
    int before = emulator_live_objects();
    reams_context *plain = NULL;
    CUstream stream = NULL;
    setenv("EMULATOR_POOLS", "0", true);
    OK(reams_open("cuda:1", &plain));
    cuCtxPushCurrent(NULL);
    CHECK(cuStreamCreate(&stream, 0) == CUDA_SUCCESS);
    reams_context *legacy = with_options(plain, "cublas", NULL),
                  *staging = with_options(plain, "cublas", stream),
                  *direct = with_options(plain, NULL, stream);
    invert_by_staging(legacy);
    invert_by_staging(staging);
    capture_needs_no_scratch(direct, staging, stream);
    reams_close(legacy), reams_close(staging), reams_close(direct), reams_close(plain);
    cuStreamDestroy(stream);
    cuCtxPopCurrent(NULL);
    unsetenv("EMULATOR_POOLS");
    CHECK(emulator_live_objects() == before);
}

void run_tests(reams_context *ctx) {
    (void)ctx;
    panels_fit_64_kibibytes();
    plain_allocations_stand_in_for_a_pool();
}
