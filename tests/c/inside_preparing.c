/* The tables of routes, and records that are prepared before they run. */
#include "core/scratch_keeper.h"
#include "core/tensor.h"
#include "core/work/routes.h"
#include "core/work/tape.h"
#include "emulator/emulator.h"
#include "sample_call.h"

#include <stdlib.h>
#include <string.h>

static void every_operation_has_its_row(const reams_context *ctx) {
    for (int op = 0; op < OP_COUNT; op++) CHECK(backend_of(ctx)->routes[op]);
}

/* The emulator's memory is the host's. */
static void *count_and_allocate(void *count, int64_t bytes, void *stream) {
    (void)stream;
    ++*(int *)count;
    return memset(aligned_alloc(256, (size_t)round_up(bytes, 256)), 0xFF, (size_t)bytes);
}

static void release(void *count, void *data, int64_t bytes, void *stream) {
    (void)count, (void)bytes, (void)stream;
    free(data);
}

static tape tape_of(const reams_context *ctx, const sample_call *call, scratch_keeper *temporaries,
                    reams_tensor **results) {
    tape t = {0};
    reams_context taping = keeping_scratch(ctx, temporaries);
    taping.tape = &t;
    OK(run_sample_call(&taping, call, true, results));
    CHECK(t.count > 0);
    return t;
}

/* The emulator's live objects include modules and the vendors' handles. Returns whether there was scratch. */
static bool running_takes_nothing_more(const reams_context *plain, const char *provider,
                                       const char *operation, int64_t rows, int64_t cols) {
    int allocations = 0;
    reams_context_options options = {sizeof options, .provider = provider,
                                     .allocator = {count_and_allocate, release, &allocations}};
    reams_context *ctx = NULL;
    reams_tensor *results[MOST_RESULTS] = {0}, *expected[MOST_RESULTS] = {0};
    scratch_keeper temporaries = {0}, scratch = {0};
    sample_call call;
    OK(reams_derive(plain, &options, &ctx));
    CHECK(make_sample_call(plain, reams_find_operation(operation), REAMS_FLOAT64, 2, rows, cols, &call));
    make_sample_results(plain, &call, results);
    tape t = tape_of(ctx, &call, &temporaries, results);

    allocations = 0;
    OK(prepare_tape(ctx, &t, true));
    CHECK(allocations == 0);
    const reams_context keeping = keeping_scratch(ctx, &scratch);
    OK(prepare_tape(&keeping, &t, true));
    const int set_aside = allocations, objects = emulator_live_objects();
    for (const record *r = t.records; r < t.records + t.count; r++) {
        OK(check_capturable(ctx, r));
        OK(run_record(&keeping, r));
    }
    CHECK(set_aside <= 1 && allocations == set_aside && emulator_live_objects() == objects);

    OK(run_sample_call(ctx, &call, true, expected));
    CHECK(same_results(ctx, results, expected));
    drop_sample_call(&call), drop_results(results), drop_results(expected), release_tape(&t);
    release_kept_scratch(&temporaries), release_kept_scratch(&scratch);
    OK(reams_synchronize(ctx));
    reams_close(ctx);
    return set_aside;
}

/* Smaller scratch would lie on the stack. */
static void on_the_cpu(void) {
    static const char *const operations[] = {"eigh", "svd", "solve", "qr", "cholesky", "lstsq"};
    for (int i = 0; i < COUNT_OF(operations); i++) {
        CHECK(running_takes_nothing_more(cpu, "lapack", operations[i], 50, 50));
        CHECK(running_takes_nothing_more(cpu, "baseline", operations[i], 50, 50));
    }
}

static void on_a_gpu(const reams_context *ctx) {
    static const char *const operations[] = {"eigh", "svd", "qr"};
    for (int i = 0; i < COUNT_OF(operations); i++)
        CHECK(running_takes_nothing_more(ctx, "blocked", operations[i], 5, 5));
    CHECK(!running_takes_nothing_more(ctx, "blocked", "solve", 5, 5));
    CHECK(running_takes_nothing_more(ctx, "blocked", "solve", 130, 130));
    CHECK(running_takes_nothing_more(ctx, "relay", "cholesky", 5, 5));
    CHECK(running_takes_nothing_more(ctx, "cublas", "solve", 5, 5));
    CHECK(!running_takes_nothing_more(ctx, NULL, "eigh", 3, 3));
}

static void global_memory_that_stands_in_for_shared_is_set_aside(void) {
    reams_context *small = NULL;
    setenv("EMULATOR_SHARED_LIMIT", "1024", true);
    OK(reams_open("cuda:1", &small));
    const int before = emulator_launches_off_chip();
    CHECK(running_takes_nothing_more(small, "team", "eigh", 12, 12));
    CHECK(emulator_launches_off_chip() > before);
    reams_close(small);
    unsetenv("EMULATOR_SHARED_LIMIT");
}

static void a_graph_takes_the_route_that_it_can_hold(const reams_context *ctx) {
    const stack large = {nowhere, REAMS_COMPLEX128, 400, 400, 400, 1};
    record r = {OP_CHOLESKY, REAMS_COMPLEX128, 1, .count = 1, .batch = {1}, .operand = {large, large}};
    CHECK(!strcmp(choose_route(ctx, &r, false)->provider, "cusolver"));
    CHECK(!strcmp(choose_route(ctx, &r, true)->provider, "relay"));
    OK(check_capturable(ctx, &r));
    r.op = OP_EIG;
    FAILS(check_capturable(ctx, &r), "400 x 400 matrices go to cuSOLVER, which cannot be captured");
    OK(check_capturable(cpu, &r));
}

static bool goes_to(const reams_context *ctx, op_code op, int64_t rows, int64_t cols, bool for_graph,
                    const char *provider) {
    const record r = {
        op,         REAMS_COMPLEX128, 1,
        .count = 1, .batch = {1},     .operand = {{nowhere, REAMS_COMPLEX128, rows, cols, cols, 1}}};
    return !strcmp(choose_route(ctx, &r, for_graph)->provider, provider);
}

static void very_wide_matrices_leave_the_relay_for_quicker_routes(const reams_context *ctx) {
    CHECK(goes_to(ctx, OP_QR, 600, 1200, false, "relay") && goes_to(ctx, OP_QR, 600, 8000, false, "blocked"));
    CHECK(goes_to(ctx, OP_LU, 600, 1200, false, "relay") && goes_to(ctx, OP_LU, 600, 8000, false, "blocked"));
    CHECK(goes_to(ctx, OP_LU, 1025, 12000, false, "cusolver") &&
          goes_to(ctx, OP_LU, 1025, 12000, true, "blocked"));
}

void run_tests(reams_context *ctx) {
    every_operation_has_its_row(cpu), every_operation_has_its_row(ctx);
    on_the_cpu();
    on_a_gpu(ctx);
    global_memory_that_stands_in_for_shared_is_set_aside();
    a_graph_takes_the_route_that_it_can_hold(ctx);
    very_wide_matrices_leave_the_relay_for_quicker_routes(ctx);
}
