/* The caller's threads share contexts, tensors and a sparse matrix. `make races` runs this under
 * ThreadSanitizer; without it, it checks that every thread gets the same bits. */
#include "sample_call.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

enum { THREADS = 4 };

static struct {
    reams_context *ctx;
    pthread_barrier_t barrier;
    sample_call call;
    reams_sparse *matrix;
    reams_tensor *tensor, *results[THREADS][MOST_RESULTS];
} shared;

static void (*body)(int thread);

static void *start(void *thread) {
    pthread_barrier_wait(&shared.barrier);
    body((int)(intptr_t)thread);
    return NULL;
}

static void in_threads(void (*function)(int thread)) {
    pthread_t threads[THREADS];
    body = function;
    for (intptr_t i = 0; i < THREADS; i++) CHECK(!pthread_create(&threads[i], NULL, start, (void *)i));
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
}

static void expect_the_same_results(void) {
    CHECK(shared.results[0][0]);
    for (int i = THREADS - 1; i >= 0; i--) {
        CHECK(same_results(shared.ctx, shared.results[i], shared.results[0]));
        drop_results(shared.results[i]);
    }
}

static void call_on_shared_inputs(int thread) {
    OK(run_sample_call(shared.ctx, &shared.call, true, shared.results[thread]));
}

static void call_every_operation(const reams_context *plain, const char *provider, int64_t count, int64_t n) {
    reams_context_options options = {sizeof options, .threads = 2, .provider = provider};
    OK(reams_derive(plain, &options, &shared.ctx));
    for (int32_t i = 0; reams_operation_at(i); i++) {
        make_sample_call(plain, reams_operation_at(i), REAMS_FLOAT32, count, n, n, &shared.call);
        in_threads(call_on_shared_inputs);
        expect_the_same_results();
        drop_sample_call(&shared.call);
    }
    reams_close(shared.ctx);
}

static void solve_with_a_shared_matrix(int thread) {
    reams_solver *solver = NULL;
    OK(reams_solver_new(shared.ctx, shared.matrix, NULL, &solver));
    OK(reams_sparse_lstsq(shared.ctx, solver, shared.tensor, NULL, &shared.results[thread][0], NULL));
    OK(reams_sparse_multiply(shared.ctx, shared.matrix, shared.tensor, true, &shared.results[thread][1]));
    reams_solver_release(solver);
}

static void share_a_sparse_matrix(void) {
    reams_tensor *rows = tensor_of(cpu, REAMS_INT32, SHAPE(4), VALUES(0, 1, 2, 2)),
                 *cols = tensor_of(cpu, REAMS_INT32, SHAPE(4), VALUES(0, 1, 0, 1)),
                 *values = tensor_of(cpu, REAMS_FLOAT64, SHAPE(4), VALUES(2, 3, 1, 1));
    OK(reams_sparse_from_triplets(shared.ctx, 3, 2, rows, cols, values, &shared.matrix));
    shared.tensor = tensor_of(shared.ctx, REAMS_FLOAT64, SHAPE(3), COUNTING);
    in_threads(solve_with_a_shared_matrix);
    expect_the_same_results();
    reams_sparse_release(shared.matrix);
    drop(&rows), drop(&cols), drop(&values), drop(&shared.tensor);
}

/* Each thread is an owner, so the last release may be any thread's. */
static void write_a_row_and_let_go(int thread) {
    reams_context *own = NULL;
    reams_tensor *row = NULL;
    reams_event events[4];
    OK(reams_derive(shared.ctx, &(reams_context_options){sizeof(reams_context_options), .threads = 1}, &own));
    OK(reams_select(shared.tensor, 0, thread, &row));
    CHECK(reams_select(shared.tensor, 0, THREADS + thread, &(reams_tensor *){NULL}) != REAMS_OK);
    reams_release(shared.tensor);
    OK(reams_fill(own, row, (reams_scalar){thread}));
    CHECK(holds(own, row, VALUES(thread, thread)) && reams_read_events(own, events, 4) == 4);
    CHECK(strchr(reams_last_error(), '0' + THREADS + thread)); /* its own message */
    reams_close(own), drop(&row);
}

static void count_call(void *counter) { ++*(atomic_int *)counter; }

static void share_ownership(void) {
    atomic_int deleted = 0;
    reams_wrap_options options = {sizeof options, .deleter = count_call, .user = &deleted};
    reams_tensor *memory = tensor_of(shared.ctx, REAMS_FLOAT64, SHAPE(THREADS, 2), COUNTING);
    OK(reams_wrap(shared.ctx, reams_data(memory), REAMS_FLOAT64, SHAPE(THREADS, 2), NULL, &options,
                  &shared.tensor));
    for (int i = 1; i < THREADS; i++) reams_retain(shared.tensor);
    in_threads(write_a_row_and_let_go);
    OK(reams_synchronize(shared.ctx));
    CHECK(deleted == 1 && holds(shared.ctx, memory, VALUES(0, 0, 1, 1, 2, 2, 3, 3)));
    drop(&memory);
}

void run_tests(reams_context *ctx) {
    pthread_barrier_init(&shared.barrier, NULL, THREADS);
    call_every_operation(ctx, NULL, 3, 3);
    if (!strcmp(device_name, "cpu")) { /* enough work for the library's own threads too */
        call_every_operation(ctx, NULL, 300, 8);
        call_every_operation(ctx, "lapack", 16, 12);
    }
    shared.ctx = ctx;
    share_a_sparse_matrix();
    share_ownership();
}
