/* The GPU back end's start-up, streams and tear-down, watched from inside the stand-in driver. */
#include "check.h"
#include "emulator/emulator.h"

#include "cuda/nvidia/driver.h"
#include <limits.h>
#include <math.h>
#include <string.h>

/* On the second GPU, which nothing else holds open, so that it starts and stops each time. */
static reams_status solve_with(const char *provider, bool inverts, reams_context **plain,
                               const reams_tensor *host) {
    reams_context *ctx = NULL;
    reams_tensor *a = NULL, *w = NULL, *fetched = NULL;
    if (!*plain) reams_open("cuda:1", plain);
    reams_derive(*plain, &(reams_context_options){sizeof(reams_context_options), .provider = provider}, &ctx);
    reams_copy(ctx, host, &a);
    inverts ? reams_inv(ctx, a, &w, NULL) : reams_eigvalsh(ctx, a, REAMS_LOWER, &w, NULL);
    reams_status status = reams_copy(cpu, w, &fetched);
    if (status == REAMS_OK)
        CHECK(inverts ? holds(cpu, fetched, VALUES(0.25, 0, 0, 0.5))
                      : fabs(((double *)reams_data(fetched))[1] - 4) < 1e-14);
    reams_close(ctx);
    drop(&a), drop(&w), drop(&fetched);
    return status;
}

static void any_step_may_fail_and_be_tried_again(const char *provider, bool inverts) {
    reams_tensor *host = tensor_of(cpu, REAMS_FLOAT64, SHAPE(2, 2), VALUES(4, 0, 0, 2));
    int before = emulator_live_objects(), errors = 0;
    for (int step = 1, unused = 0; !unused; step++) {
        reams_context *plain = NULL;
        emulator_fail_call(step);
        reams_status status = solve_with(provider, inverts, &plain, host);
        unused = emulator_fail_call(0);
        if (status != REAMS_OK) {
            const char *message = reams_last_error();
            CHECK(strstr(message, "cannot ") || strstr(message, "failed with") ||
                  strstr(message, "out of memory"));
            OK(solve_with(provider, inverts, &plain, host));
            errors++;
        }
        reams_close(plain);
        CHECK(emulator_live_objects() == before);
    }
    CHECK(errors > 15);
    drop(&host);
}

static void count_call(void *counter) { ++*(int *)counter; }

static reams_context *on_a_new_stream(const reams_context *plain, CUstream *stream) {
    reams_context *ctx = NULL;
    CHECK(cuStreamCreate(stream, 0) == CUDA_SUCCESS);
    OK(reams_derive(plain, &(reams_context_options){sizeof(reams_context_options), .stream = *stream}, &ctx));
    return ctx;
}

static void memory_outlives_its_stream_and_its_context(void) {
    enum { STREAMS = 100 }; /* more than the back end has slots for */
    int before = emulator_live_objects(), deleted = 0;
    double matrix[] = {5, 0, 0, 3};
    reams_context *plain = NULL;
    reams_tensor *a = NULL, *results[STREAMS] = {0}, *info = NULL;
    reams_wrap_options options = {sizeof options, .deleter = count_call, .user = &deleted};
    OK(reams_open("cuda:1", &plain));
    OK(reams_wrap(plain, matrix, REAMS_FLOAT64, SHAPE(2, 2), NULL, &options, &a));
    cuCtxPushCurrent(NULL);
    for (int i = 0; i < STREAMS; i++) {
        CUstream stream = NULL;
        reams_context *ctx = on_a_new_stream(plain, &stream);
        OK(reams_eigvalsh(ctx, a, REAMS_LOWER, &results[i], &info));
        reams_close(ctx);
        cuStreamDestroy(stream);
    }
    cuCtxPopCurrent(NULL);
    reams_close(plain);
    drop(&a), drop(&info);
    CHECK(deleted == 0); /* the work is still queued */
    CHECK(holds(cpu, results[STREAMS - 1], VALUES(3, 5)));
    for (int i = 0; i < STREAMS; i++) drop(&results[i]);
    CHECK(deleted == 1 && emulator_live_objects() == before);
}

static void another_stream_waits_for_work_on_wrapped_memory(const reams_context *legacy) {
    double numbers[] = {1, 2};
    reams_context_options on_stream = {sizeof on_stream};
    reams_context *other = NULL;
    reams_tensor *a = NULL;
    cuCtxPushCurrent(NULL);
    CHECK(cuStreamCreate((CUstream *)&on_stream.stream, 0) == CUDA_SUCCESS);
    OK(reams_derive(legacy, &on_stream, &other));
    OK(reams_wrap(legacy, numbers, REAMS_FLOAT64, SHAPE(2), NULL, NULL, &a));
    for (int round = 0; round < 2; round++) {
        OK(reams_add(legacy, a, a, &a));
        OK(reams_add(legacy, a, a, &a));
        OK(reams_add(other, a, a, &a));
        CHECK(emulator_launches_not_awaited() == 1);
    }
    drop(&a);
    reams_close(other);
    cuStreamDestroy(on_stream.stream);
    cuCtxPopCurrent(NULL);
}

/* Enough for several blocks. */
static void wrap_ones(const reams_context *ctx, reams_tensor **a) {
    static double ones[150 * 150];
    for (int i = 0; i < 150 * 150; i++) ones[i] = 1;
    OK(reams_wrap(ctx, ones, REAMS_FLOAT64, SHAPE(150, 150), NULL, NULL, a));
}

/* The stand-ins count a launch, an allocation and the clearing of a tally as a call each. */
static int calls_for_norm(const reams_context *ctx, const reams_tensor *a, reams_tensor **norm) {
    emulator_fail_call(INT_MAX);
    OK(reams_matrix_norm(ctx, a, REAMS_NORM_FROBENIUS, norm));
    const int calls = INT_MAX - emulator_fail_call(0);
    CHECK(holds(ctx, *norm, VALUES(150)));
    return calls;
}

static void a_stream_has_its_own_tally_or_else_a_call_has(void) {
    enum { STREAMS = 70 }; /* more than the back end has tallies for */
    const int before = emulator_live_objects();
    reams_context *plain = NULL;
    reams_tensor *a = NULL, *norm = NULL;
    OK(reams_open("cuda:1", &plain));
    wrap_ones(plain, &a);
    calls_for_norm(plain, a, &norm);
    CHECK(calls_for_norm(plain, a, &norm) == 1);
    cuCtxPushCurrent(NULL);
    for (int i = 0; i < STREAMS; i++) {
        CUstream stream = NULL;
        reams_context *ctx = on_a_new_stream(plain, &stream);
        CHECK(calls_for_norm(ctx, a, &norm) >= 3);
        CHECK(calls_for_norm(ctx, a, &norm) == (i < 63 ? 1 : 3));
        reams_close(ctx);
        cuStreamDestroy(stream);
    }
    cuCtxPopCurrent(NULL);
    drop(&a), drop(&norm);
    reams_close(plain);
    CHECK(emulator_live_objects() == before);
}

static void two_gpus(const reams_context *first) {
    reams_context *second = NULL;
    reams_tensor *a = tensor_of(first, REAMS_FLOAT64, SHAPE(2, 2), COUNTING), *b = NULL;
    FAILS(reams_open("cuda:2", &second), "there is no GPU 2: the driver lists 2");
    OK(reams_open("cuda:1", &second));
    FAILS(reams_eigvalsh(second, a, REAMS_LOWER, &b, NULL), "a is on cuda:0, but the context is on cuda:1");
    FAILS(reams_empty(second, REAMS_FLOAT32, SHAPE(1LL << 40), &b),
          "out of memory on cuda:1, asking for 4398046511104 bytes");
    OK(reams_copy(second, a, &b));
    CHECK(!strcmp(reams_device(b), "cuda:1") && holds(second, b, VALUES(0, 1, 2, 3)));
    reams_close(second);
    drop(&a), drop(&b);
}

void run_tests(reams_context *ctx) {
    any_step_may_fail_and_be_tried_again("lane", true);
    any_step_may_fail_and_be_tried_again("cusolver", false);
    any_step_may_fail_and_be_tried_again("cublas", true);
    any_step_may_fail_and_be_tried_again("magma", true);
    memory_outlives_its_stream_and_its_context();
    another_stream_waits_for_work_on_wrapped_memory(ctx);
    a_stream_has_its_own_tally_or_else_a_call_has();
    two_gpus(ctx);
}
