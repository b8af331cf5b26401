/* Sparse matrices and solvers, where the C interface goes beyond what Python reaches. */
#include "check.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define VECTOR(ctx, dtype, ...)                                                                              \
    tensor_of(ctx, dtype, SHAPE(sizeof((double[]){__VA_ARGS__}) / sizeof(double)), VALUES(__VA_ARGS__))

static bool is_near(const reams_context *ctx, const reams_tensor *x, int64_t count, const double *expected) {
    reams_tensor *host = fetch(ctx, x);
    bool near = reams_size(host) == count;
    for (int64_t i = 0; near && i < count; i++)
        near = cabs(((double complex *)reams_data(host))[i] - expected[i]) <= 1e-10;
    drop(&host);
    return near;
}

/* Some rows of a dense matrix, as triplets in reverse order with each entry given as two halves. */
static reams_sparse *matrix_of(const reams_context *ctx, int64_t rows, int64_t cols, const double *dense) {
    int64_t count = 2 * rows * cols;
    double *lists = calloc((size_t)(3 * count + 1), sizeof *lists);
    for (int64_t k = 0; k < count; k++) {
        int64_t at = rows * cols - 1 - k % (rows * cols), row = at / cols;
        lists[k] = (double)row, lists[count + k] = (double)(at % cols), lists[2 * count + k] = dense[at] / 2;
    }
    reams_tensor *row_of = tensor_of(cpu, REAMS_INT64, SHAPE(count), count, lists);
    reams_tensor *col_of = tensor_of(ctx, REAMS_INT32, SHAPE(count), count, lists + count);
    reams_tensor *values = tensor_of(cpu, REAMS_FLOAT64, SHAPE(count), count, lists + 2 * count);
    reams_sparse *a = NULL;
    OK(reams_sparse_from_triplets(ctx, rows, cols, row_of, col_of, values, &a));
    drop(&row_of), drop(&col_of), drop(&values), free(lists);
    return a;
}

static const double TALL[] = {1, 2, 3, 4, 6, -10};

static void products_write_through_any_view(const reams_context *ctx) {
    reams_sparse *a = matrix_of(ctx, 2, 2, TALL);
    reams_tensor *x = VECTOR(ctx, REAMS_FLOAT64, 1, 10), *backwards = NULL,
                 *single = VECTOR(ctx, REAMS_FLOAT32, 1, 1);
    CHECK(reams_sparse_entries(a) == 4 && reams_sparse_dtype(a) == REAMS_FLOAT64);
    OK(reams_sparse_multiply(ctx, a, x, 0, &x));
    CHECK(holds(ctx, x, VALUES(21, 43)));
    OK(reams_wrap(ctx, (double *)reams_data(x) + 1, REAMS_FLOAT64, SHAPE(2), LIST(-1), NULL, &backwards));
    reams_tensor *ones = VECTOR(ctx, REAMS_FLOAT64, 1, 1);
    OK(reams_sparse_multiply(ctx, a, ones, 1, &backwards));
    CHECK(holds(ctx, x, VALUES(6, 4)));
    FAILS(reams_sparse_multiply(ctx, a, single, 0, &x), "x must be float64, as the matrix is, got float32");
    FAILS(reams_sparse_multiply(ctx, a, x, 0, &single), "the output y must be float64");
    drop(&x), drop(&backwards), drop(&single), drop(&ones), reams_sparse_release(a);
}

static void bad_matrices_are_refused(const reams_context *ctx) {
    reams_tensor *indices = VECTOR(ctx, REAMS_INT32, 0, 2), *values = VECTOR(ctx, REAMS_FLOAT64, 1, 1);
    reams_sparse *a = NULL;
    reams_solver *solver = NULL;
    FAILS(reams_sparse_from_triplets(ctx, -1, 3, indices, indices, values, &a), "got -1 x 3");
    FAILS(reams_sparse_from_csr(ctx, INT64_MAX, 3, indices, indices, values, &a), "from 0 to 2^48");
    FAILS(reams_sparse_from_triplets(ctx, 3, 3, values, indices, values, &a),
          "row_indices must be int32 or int64");
    FAILS(reams_sparse_from_triplets(ctx, 3, 3, indices, indices, indices, &a),
          "values must be float32 or float64");
    FAILS(reams_sparse_from_triplets(ctx, 2, 3, indices, indices, values, &a), "entry 1 has row index 2");
    reams_solver_new(ctx, a, NULL, &solver);
    FAILS(reams_sparse_lstsq(ctx, solver, values, NULL, &values, NULL), "entry 1 has row index 2");
    CHECK(!a && !solver);
    drop(&indices), drop(&values);
}

static void a_solve_and_its_summary(const reams_context *ctx, int32_t method) {
    reams_sparse *a = matrix_of(ctx, 3, 2, TALL);
    reams_tensor *b = VECTOR(ctx, REAMS_FLOAT64, 8, 18, -18), *damp = VECTOR(ctx, REAMS_FLOAT64, 1, 2),
                 *x = NULL;
    reams_solver *solver = NULL;
    const reams_summary *summary = NULL;
    FAILS(reams_solver_new(ctx, a, &(reams_solver_options){sizeof(reams_solver_options), 2}, &solver),
          "the method");
    OK(reams_solver_new(ctx, a, &(reams_solver_options){sizeof(reams_solver_options), method}, &solver));
    reams_sparse_release(a);

    reams_sparse_lstsq_options options = {sizeof options, .max_iterations = 1};
    FAILS(reams_sparse_lstsq(ctx, solver, b, &options, &x, NULL), "stopped by max_iterations after 1 steps");
    CHECK(!x);
    OK(reams_sparse_lstsq(ctx, solver, b, NULL, NULL, &summary));
    CHECK(summary->converged && summary->iterations == 2 && summary->history_count == 3);
    CHECK(summary->residual_norm < 1e-13 && summary->event_count >= 3);
    OK(reams_sparse_lstsq(ctx, solver, b, NULL, &x, NULL));
    CHECK(is_near(ctx, x, VALUES(2, 3)));
    OK(reams_sparse_lstsq(ctx, solver, b, &(reams_sparse_lstsq_options){sizeof options, damp, x}, &x, NULL));
    CHECK(is_near(ctx, x, VALUES(207.0 / 116, 655.0 / 232)));
    drop(&b), drop(&damp), drop(&x), reams_solver_release(solver);
}

/* ---- Allocation ---- */

typedef struct counting_allocator {
    const reams_context *ctx;
    reams_tensor *made[64];
    int count, live;
} counting_allocator;

static void *count_allocation(void *user, int64_t bytes, void *stream) {
    counting_allocator *c = user;
    CHECK(!stream && c->count < 64);
    OK(reams_empty(c->ctx, REAMS_INT64, SHAPE(bytes / 8 + 1), &c->made[c->count]));
    return c->live++, reams_data(c->made[c->count++]);
}

static void count_release(void *user, void *data, int64_t bytes, void *stream) {
    (void)data, (void)bytes, (void)stream;
    ((counting_allocator *)user)->live--;
}

static void only_the_first_solve_allocates(const reams_context *plain, const char *provider) {
    enum { ROWS = 17000 }; /* so that each row of the transpose is split, which needs scratch */
    static double dense[ROWS][2];
    for (int i = 0; i < ROWS; i++) dense[i][0] = i, dense[i][1] = 1 + i % 3;
    counting_allocator counter = {plain};
    reams_context_options counted = {sizeof counted, .provider = provider,
                                     .allocator = {count_allocation, count_release, &counter}};
    reams_context *ctx = NULL;
    reams_solver *solver = NULL;
    reams_sparse *a = matrix_of(plain, ROWS, 2, dense[0]);
    reams_tensor *b = tensor_of(plain, REAMS_FLOAT64, SHAPE(ROWS), COUNTING), *x = NULL;
    reams_solver_options options = {sizeof options, .block_sizes = LIST(2), .block_count = 1};
    OK(reams_derive(plain, &counted, &ctx));
    OK(reams_solver_new(ctx, a, &options, &solver));
    OK(reams_sparse_lstsq(ctx, solver, b, NULL, &x, NULL));
    int first = counter.count;
    OK(reams_sparse_lstsq(ctx, solver, b,
                          &(reams_sparse_lstsq_options){sizeof(reams_sparse_lstsq_options), .x0 = x}, &x,
                          NULL));
    OK(reams_sparse_lstsq(ctx, solver, b, NULL, &x, NULL));
    CHECK(first > 0 && counter.count == first && is_near(plain, x, VALUES(1, 0)));
    drop(&b), drop(&x), reams_solver_release(solver), reams_sparse_release(a);
    OK(reams_synchronize(ctx));
    reams_close(ctx);
    CHECK(counter.live == 0);
    while (counter.count) drop(&counter.made[--counter.count]);
}

/* ---- Rows split over threads, which stand in for processes ---- */

enum { RANKS = 3, COLS = 5 };

static const double SPLIT[][COLS] = {{1, 0, 2, 0, 0}, {3, 0, 0, 4, 0}, {0, 5, 0, 0, 6},
                                     {0, 7, 8, 0, 0}, {0, 9, 1, 0, 0}, {0, 0, 1, 1, 1}};

typedef struct rank {
    const reams_context *ctx;
    reams_solver_options options;
    int64_t first, rows, stop_after;
    double b[6];
    reams_tensor *offered, *x;
    reams_summary summary;
} rank;

static rank ranks[RANKS];
static pthread_barrier_t meeting;

static int32_t add_over_threads(void *own, const reams_context *ctx, reams_tensor *vector) {
    reams_tensor *sum = NULL;
    OK(reams_copy(cpu, vector, &((rank *)own)->offered));
    pthread_barrier_wait(&meeting);
    OK(reams_copy(cpu, ranks[0].offered, &sum));
    for (int k = 1; k < RANKS; k++) OK(reams_add(cpu, sum, ranks[k].offered, &sum));
    pthread_barrier_wait(&meeting);
    OK(reams_copy(ctx, sum, &vector));
    drop(&sum), drop(&((rank *)own)->offered);
    return 0;
}

static int32_t stop_if_due(void *own, int64_t iterations, const reams_iteration *step) {
    return (void)step, iterations == ((rank *)own)->stop_after;
}

static void *run_rank(void *own) {
    rank *r = own;
    reams_sparse *a = matrix_of(r->ctx, r->rows, COLS, SPLIT[r->first]);
    reams_tensor *b = tensor_of(r->ctx, REAMS_FLOAT64, SHAPE(r->rows), r->rows, r->b);
    reams_tensor *damp = tensor_of(r->ctx, REAMS_FLOAT64, 0, NULL, VALUES(0.5));
    reams_sparse_lstsq_options options = {sizeof options, damp,
                                          .progress = r->stop_after ? stop_if_due : NULL, .user = r};
    reams_solver *solver = NULL;
    const reams_summary *summary = NULL;
    OK(reams_solver_new(r->ctx, a, &r->options, &solver));
    OK(reams_sparse_lstsq(r->ctx, solver, b, &options, &r->x, &summary));
    r->summary = *summary;
    drop(&b), drop(&damp), reams_solver_release(solver), reams_sparse_release(a);
    return NULL;
}

/* The middle rank has no rows. The last has `last_b`, and is the only one with a callback. */
static void ranks_agree_with_one(const reams_context *ctx, reams_solver_options options, double last_b,
                                 int64_t stop_after, reams_stop reason) {
    pthread_t threads[RANKS];
    rank whole = {ctx, options, 0, 6, stop_after, {0, 1, 2, 3, 4, last_b}};
    run_rank(&whole);
    options.all_reduce = add_over_threads;
    ranks[0] = (rank){ctx, options, 0, 4, 0, {0, 1, 2, 3}};
    ranks[1] = (rank){ctx, options, 4, 0};
    ranks[2] = (rank){ctx, options, 4, 2, stop_after, {4, last_b}};
    pthread_barrier_init(&meeting, NULL, RANKS);
    for (int k = 0; k < RANKS; k++)
        ranks[k].options.user = &ranks[k], pthread_create(&threads[k], NULL, run_rank, &ranks[k]);
    for (int k = 0; k < RANKS; k++) pthread_join(threads[k], NULL);
    pthread_barrier_destroy(&meeting);

    reams_tensor *expected = NULL;
    OK(reams_copy(cpu, whole.x, &expected));
    for (rank *r = ranks; r < ranks + RANKS; r++) {
        CHECK(r->summary.reason == reason && r->summary.iterations == whole.summary.iterations);
        CHECK(reason == REAMS_STOP_NOT_FINITE ||
              (is_near(ctx, r->x, COLS, reams_data(expected)) &&
               fabs(r->summary.residual_norm - whole.summary.residual_norm) < 1e-10));
        drop(&r->x);
    }
    drop(&whole.x), drop(&expected);
}

static int32_t refuse_to_add(void *user, const reams_context *ctx, reams_tensor *vector) {
    return (void)user, (void)ctx, (void)vector, 17;
}

static void a_failed_hook_ends_the_solve(const reams_context *ctx) {
    reams_sparse *a = matrix_of(ctx, 3, 2, TALL);
    reams_tensor *b = VECTOR(ctx, REAMS_FLOAT64, 8, 18, -18), *x = NULL;
    reams_solver *solver = NULL;
    reams_solver_options options = {sizeof options, .all_reduce = refuse_to_add};
    OK(reams_solver_new(ctx, a, &options, &solver));
    FAILS(reams_sparse_lstsq(ctx, solver, b, NULL, &x, NULL), "the all-reduce hook failed with 17");
    CHECK(!x);
    drop(&b), reams_solver_release(solver), reams_sparse_release(a);
}

void run_tests(reams_context *ctx) {
    products_write_through_any_view(ctx);
    bad_matrices_are_refused(ctx);
    only_the_first_solve_allocates(ctx, NULL);
    if (strcmp(device_name, "cpu")) only_the_first_solve_allocates(ctx, "cusparse");
    for (int32_t method = REAMS_CGNR; method <= REAMS_LSMR; method++) {
        reams_solver_options options = {sizeof options, method};
        a_solve_and_its_summary(ctx, method);
        ranks_agree_with_one(ctx, options, 5, 2,
                             REAMS_STOP_CALLBACK); /* Jacobi, though each rank's rows are wide */
        ranks_agree_with_one(ctx, options, NAN, 0, REAMS_STOP_NOT_FINITE);
        options.block_sizes = LIST(3, 2), options.block_count = 2;
        ranks_agree_with_one(ctx, options, 5, 0, REAMS_STOP_STAGNATION);
    }
    a_failed_hook_ends_the_solve(ctx);
}
