/* Stopping work early. */
#include "check.h"

#include <pthread.h>
#include <string.h>

static reams_context *derived(const reams_context *ctx, reams_context_options options) {
    reams_context *made = NULL;
    options.size = sizeof options;
    OK(reams_derive(ctx, &options, &made));
    return made;
}

static void a_cancelled_context_stays_so_and_spares_others(const reams_context *ctx) {
    reams_context *doomed = derived(ctx, (reams_context_options){0});
    reams_tensor *a = tensor_of(ctx, REAMS_FLOAT64, SHAPE(2, 2), VALUES(5, 0, 0, 3)), *w = NULL;
    reams_cancel(doomed), reams_cancel(NULL);
    for (int i = 0; i < 2; i++)
        CHECK(reams_eigvalsh(doomed, a, REAMS_LOWER, &w, NULL) == REAMS_ERROR_CANCELLED);
    CHECK(!w && !strcmp(reams_last_error(), "eigvalsh: it was cancelled"));
    reams_context *child = derived(doomed, (reams_context_options){0});
    OK(reams_eigvalsh(child, a, REAMS_LOWER, &w, NULL));
    OK(reams_eigvalsh(ctx, a, REAMS_LOWER, &w, NULL));
    CHECK(holds(ctx, w, VALUES(3, 5)));
    reams_close(doomed), reams_close(child);
    drop(&a), drop(&w);
}

typedef struct watcher {
    reams_context *ctx;
    pthread_t caller;
    int asked;
    bool answers;
} watcher;

/* The first asking may come before any work. */
static int32_t stop_at_the_second_asking(void *user) {
    watcher *w = user;
    CHECK(pthread_equal(w->caller, pthread_self()));
    if (++w->asked == 2 && !w->answers) reams_cancel(w->ctx);
    return w->asked == 2 && w->answers;
}

/* Hours of work in one record, on little memory: a row of 2^20 ones times 2^24 columns of them. */
static void a_batch_on_the_cpu_stops_half_way(int32_t threads, bool by_answer) {
    watcher w = {.caller = pthread_self(), .answers = by_answer};
    w.ctx = derived(cpu, (reams_context_options){
                             .threads = threads, .should_cancel = stop_at_the_second_asking, .user = &w});
    reams_tensor *one = tensor_of(cpu, REAMS_INT32, SHAPE(1), VALUES(1)), *a = NULL, *b = NULL,
                 *product = NULL;
    OK(reams_expand(one, SHAPE(1 << 24, 1, 1 << 20), &a));
    OK(reams_expand(one, SHAPE(1 << 24, 1 << 20, 1), &b));
    CHECK(reams_matmul(w.ctx, a, b, &product) == REAMS_ERROR_CANCELLED && !product);
    CHECK(reams_add(w.ctx, one, one, &product) == (by_answer ? REAMS_OK : REAMS_ERROR_CANCELLED));
    reams_close(w.ctx);
    drop(&one), drop(&a), drop(&b), drop(&product);
}

static int32_t cancel_at_step_two(void *ctx, int64_t iterations, const reams_iteration *step) {
    (void)step;
    CHECK(iterations <= 2);
    if (iterations == 2) reams_cancel(ctx);
    return 0;
}

static void a_sparse_solve_stops_and_its_solver_lives_on(const reams_context *ctx) {
    reams_context *doomed = derived(ctx, (reams_context_options){0});
    reams_tensor *places = tensor_of(cpu, REAMS_INT32, SHAPE(4), COUNTING), *x = NULL;
    reams_tensor *diagonal = tensor_of(ctx, REAMS_FLOAT64, SHAPE(4), VALUES(1, 2, 4, 8));
    reams_sparse *a = NULL;
    reams_solver *solver = NULL;
    OK(reams_sparse_from_triplets(ctx, 4, 4, places, places, diagonal, &a));
    OK(reams_solver_new(
        ctx, a,
        &(reams_solver_options){sizeof(reams_solver_options), .preconditioner = REAMS_PRECONDITION_NONE},
        &solver));
    reams_sparse_lstsq_options options = {sizeof options, .progress = cancel_at_step_two, .user = doomed};
    CHECK(reams_sparse_lstsq(doomed, solver, diagonal, &options, &x, NULL) == REAMS_ERROR_CANCELLED && !x);
    OK(reams_sparse_lstsq(ctx, solver, diagonal, NULL, &x, NULL));
    reams_solver_release(solver), reams_sparse_release(a), reams_close(doomed);
    drop(&places), drop(&diagonal), drop(&x);
}

void run_tests(reams_context *ctx) {
    a_cancelled_context_stays_so_and_spares_others(ctx);
    a_sparse_solve_stops_and_its_solver_lives_on(ctx);
    for (int32_t threads = 1; threads <= 2 && !strcmp(device_name, "cpu"); threads++)
        a_batch_on_the_cpu_stops_half_way(threads, true), a_batch_on_the_cpu_stops_half_way(threads, false);
}
