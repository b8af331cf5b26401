/* Each host allocation of a call fails in turn: it must give an error, leak nothing and spoil nothing. Memory
 * that is handed out is full of 0xFF, and so is the stack, which must not change the answer by a bit.
 * The linker sends the library's calls of the allocator to the __wrap_ functions here. */
#include "sample_call.h"

#include <errno.h>
#include <reams/fit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* ---- The allocator ---- */

enum { MOST_LIVE = 4096, DIRTY_STACK = 256 << 10 };

static void *live[MOST_LIVE];
static int live_count, until_failure, filling;

int real_posix_memalign(void **data, size_t alignment, size_t bytes) __asm__("__real_posix_memalign");
void real_free(void *data) __asm__("__real_free");
int counted_posix_memalign(void **data, size_t alignment, size_t bytes) __asm__("__wrap_posix_memalign");
void *counted_malloc(size_t bytes) __asm__("__wrap_malloc");
void *counted_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void counted_free(void *data) __asm__("__wrap_free");

int counted_posix_memalign(void **data, size_t alignment, size_t bytes) {
    if (until_failure && !--until_failure) return ENOMEM;
    CHECK(live_count < MOST_LIVE && !real_posix_memalign(data, alignment, bytes));
    live[live_count++] = memset(*data, filling, bytes);
    return 0;
}

void *counted_malloc(size_t bytes) {
    void *data = NULL;
    return counted_posix_memalign(&data, 16, bytes) ? NULL : data;
}

void *counted_calloc(size_t count, size_t size) {
    void *data = counted_malloc(count * size);
    return data ? memset(data, 0, count * size) : NULL;
}

void counted_free(void *data) {
    int at = live_count - 1;
    while (at >= 0 && live[at] != data) at--;
    if (at >= 0) live[at] = live[--live_count];
    real_free(data);
}

static __attribute__((noinline)) void fill_memory_with(int byte) {
    char stack[DIRTY_STACK];
    memset(stack, filling = byte, sizeof stack);
    __asm__ volatile("" : : "r"(stack) : "memory");
}

/* ---- The trial ---- */

typedef reams_status task(const reams_context *ctx, const void *argument, reams_tensor **results);

static int allocations_held(const reams_context *ctx) {
    OK(reams_synchronize(ctx));
    return live_count;
}

static void fail_each_allocation(const reams_context *ctx, task *run, const void *argument) {
    reams_tensor *expected[MOST_RESULTS] = {0}, *results[MOST_RESULTS] = {0};
    fill_memory_with(0);
    OK(run(ctx, argument, expected));
    int held = allocations_held(ctx), errors = 0;
    for (int step = 1, steps_unused = 0; !steps_unused; step++) {
        fill_memory_with(0xFF);
        until_failure = step;
        reams_status status = run(ctx, argument, results);
        steps_unused = until_failure, until_failure = 0;
        if (status == REAMS_OK) {
            CHECK(same_results(ctx, results, expected));
            drop_results(results);
        } else {
            CHECK(!steps_unused && status == REAMS_ERROR_MEMORY && strstr(reams_last_error(), "memory"));
            for (int k = 0; k < MOST_RESULTS; k++) CHECK(!results[k]);
            errors++;
        }
        CHECK(allocations_held(ctx) == held);
    }
    CHECK(errors > 0);
    drop_results(expected);
}

/* ---- Operations ---- */

static reams_status call_with_info(const reams_context *ctx, const void *call, reams_tensor **results) {
    return run_sample_call(ctx, call, true, results);
}

static reams_status call_without_info(const reams_context *ctx, const void *call, reams_tensor **results) {
    return run_sample_call(ctx, call, false, results);
}

static reams_status call_in_a_net(const reams_context *ctx, const void *call, reams_tensor **results) {
    reams_workspace *workspace = NULL;
    reams_net *net = NULL;
    reams_status status = reams_workspace_new(&workspace);
    if (status == REAMS_OK) status = make_sample_net(ctx, call, false, workspace, &net);
    if (status == REAMS_OK) status = reams_net_prepare(ctx, net);
    if (status == REAMS_OK) status = reams_net_run(ctx, net);
    if (status == REAMS_OK) get_net_results(workspace, results);
    reams_net_release(net), reams_workspace_release(workspace);
    return status;
}

/* From its first run on, and with the bits of the plain call. */
static void a_prepared_net_allocates_nothing(const reams_context *ctx, const sample_call *call,
                                             bool with_info) {
    reams_tensor *expected[MOST_RESULTS] = {0}, *results[MOST_RESULTS] = {0};
    reams_workspace *workspace = NULL;
    reams_net *net = NULL;
    OK(run_sample_call(ctx, call, with_info, expected));
    OK(reams_workspace_new(&workspace));
    OK(make_sample_net(ctx, call, with_info, workspace, &net));
    OK(reams_net_prepare(ctx, net));
    get_net_results(workspace, results);
    for (int run = 0; run < 2; run++) {
        until_failure = 1;
        OK(reams_net_run(ctx, net));
        CHECK(until_failure == 1);
        until_failure = 0;
        CHECK(same_results(ctx, results, expected));
    }
    reams_net_release(net), reams_workspace_release(workspace);
    drop_results(expected), drop_results(results);
}

static void a_small_call_with_its_outputs_allocates_nothing(const reams_context *ctx) {
    static const char *const names[] = {"solve", "inv",  "det", "lu_factor", "cholesky",
                                        "qr",    "eigh", "eig", "svd",       "matmul"};
    for (size_t k = 0; k < sizeof names / sizeof *names; k++)
        for (reams_dtype dtype = REAMS_FLOAT32; dtype <= REAMS_FLOAT64; dtype++) {
            sample_call call;
            reams_tensor *results[MOST_RESULTS] = {0};
            CHECK(make_sample_call(ctx, reams_find_operation(names[k]), dtype, 1, 6, 6, &call));
            make_sample_results(ctx, &call, results);
            until_failure = 1;
            OK(run_sample_call(ctx, &call, false, results));
            CHECK(until_failure == 1);
            until_failure = 0;
            drop_results(results), drop_sample_call(&call);
        }
}

/* Our kernels, a vendor's routines, and the composites for tall and wide matrices. */
static void try_operations(const reams_context *plain) {
    bool on_cpu = !strcmp(device_name, "cpu");
    const struct {
        const char *provider;
        reams_dtype dtype;
        int64_t count, rows, cols;
        task *run;
    } cases[] = {{NULL, REAMS_FLOAT32, 3, 3, 3, call_without_info},
                 {NULL, REAMS_FLOAT32, on_cpu ? 70 : 1, 13, 13, call_with_info},
                 {on_cpu ? "lapack" : "cusolver", REAMS_FLOAT64, 2, 3, 3, call_with_info},
                 {NULL, REAMS_FLOAT32, 1, 13, 3, call_with_info},
                 {NULL, REAMS_COMPLEX128, 9, 5, 5, call_with_info},
                 {NULL, REAMS_COMPLEX64, 2, 4, 30, call_with_info},
                 {NULL, REAMS_FLOAT64, 1, 40, 40, call_with_info}};
    for (size_t c = 0; c < (on_cpu ? sizeof cases / sizeof *cases : 4); c++) {
        reams_context_options options = {sizeof options, .threads = 2, .provider = cases[c].provider};
        reams_context *ctx = NULL;
        sample_call call;
        OK(reams_derive(plain, &options, &ctx));
        for (int32_t i = 0; reams_operation_at(i); i++) {
            const reams_operation *op = reams_operation_at(i);
            if (!make_sample_call(ctx, op, cases[c].dtype, cases[c].count, cases[c].rows, cases[c].cols,
                                  &call))
                continue;
            printf("%s, case %d\n", op->name, (int)c), fflush(stdout);
            fail_each_allocation(ctx, cases[c].run, &call);
            if (c == 0 && on_cpu) fail_each_allocation(ctx, call_in_a_net, &call);
            if (on_cpu || !cases[c].provider)
                a_prepared_net_allocates_nothing(ctx, &call, cases[c].run == call_with_info);
            drop_sample_call(&call);
        }
        reams_close(ctx);
    }
}

/* ---- Contexts, views, files and sparse matrices ---- */

static reams_status pass_a_tensor_along(const reams_context *ctx, const void *path, reams_tensor **results) {
    reams_context *opened = NULL, *derived = NULL;
    reams_tensor *made = NULL, *turned = NULL, *flat = NULL, *shared = NULL;
    struct DLManagedTensorVersioned *managed = NULL;
    reams_context_options options = {sizeof options, .threads = 1};
    reams_status status = reams_open(reams_context_device(ctx), &opened);
    if (status == REAMS_OK) status = reams_derive(opened, &options, &derived);
    if (status == REAMS_OK) status = reams_eye(derived, REAMS_FLOAT64, SHAPE(3, 4), &made);
    if (status == REAMS_OK) status = reams_transpose(made, 0, 1, &turned);
    if (status == REAMS_OK) status = reams_reshape(derived, turned, SHAPE(12), &flat);
    if (status == REAMS_OK) status = reams_resize(derived, flat, SHAPE(5, 5), REAMS_KEEP);
    if (status == REAMS_OK) status = reams_resize(derived, flat, SHAPE(2, 6), REAMS_KEEP);
    if (status == REAMS_OK) status = reams_to_dlpack(derived, flat, &managed);
    if (status == REAMS_OK) status = reams_from_dlpack(derived, managed, &shared);
    if (status == REAMS_OK) status = reams_save(derived, shared, path);
    if (status == REAMS_OK) status = reams_load(derived, path, &results[0]);
    drop(&made), drop(&turned), drop(&flat), drop(&shared);
    reams_close(derived), reams_close(opened);
    return status;
}

static reams_status solve_from_a_file(const reams_context *ctx, const void *path, reams_tensor **results) {
    reams_solver_options options = {sizeof options, .block_sizes = LIST(2, 1), .block_count = 2};
    reams_sparse *a = NULL;
    reams_solver *solver = NULL;
    reams_tensor *dense = NULL, *b = NULL;
    reams_status status = reams_load_matrix_market(ctx, path, &a, NULL);
    if (status == REAMS_OK) status = reams_load_matrix_market(ctx, path, NULL, &dense);
    if (status == REAMS_OK) status = reams_select(dense, 1, 0, &b);
    if (status == REAMS_OK) status = reams_solver_new(ctx, a, &options, &solver);
    if (status == REAMS_OK) status = reams_sparse_lstsq(ctx, solver, b, NULL, &results[0], NULL);
    reams_solver_release(solver), reams_sparse_release(a);
    drop(&dense), drop(&b);
    return status;
}

/* ---- Programs ---- */

/* The gradient of x^102, for so many numbers that it needs checkpoints. */
static reams_status differentiate_a_scan(reams_graph *g, reams_program **program) {
    reams_value *x = NULL, *carry = NULL, *next = NULL, *last = NULL, *gradient = NULL;
    reams_status status = reams_graph_input(g, REAMS_FLOAT64, SHAPE(1 << 21), &x);
    if (status == REAMS_OK) status = reams_graph_input(g, REAMS_FLOAT64, SHAPE(1 << 21), &carry);
    if (status == REAMS_OK) status = reams_graph_apply(g, &(reams_node){"multiply", {carry, x}}, &next, NULL);
    if (status == REAMS_OK)
        status = reams_graph_scan(g, &(reams_scan){{1, &carry, 1, &next}, 1, &x, NULL, 101}, &last);
    if (status == REAMS_OK) status = reams_graph_vjp(g, &(reams_subgraph){1, &x, 1, &last}, NULL, &gradient);
    return status == REAMS_OK
               ? reams_program_new(g, &(reams_subgraph){1, &x, 1, &gradient}, REAMS_FUSED, program)
               : status;
}

/* Two parameters for each number y, from the residuals x - y. */
static reams_status fit_to_numbers(reams_graph *g, reams_program **program) {
    reams_value *y = NULL, *column = NULL;
    reams_fit fit = {sizeof fit};
    reams_fit_result found;
    reams_status status = reams_graph_input(g, REAMS_FLOAT64, SHAPE(3), &y);
    if (status == REAMS_OK) status = reams_graph_input(g, REAMS_FLOAT64, SHAPE(3, 2), &fit.parameters);
    if (status == REAMS_OK) status = reams_graph_constant(g, REAMS_FLOAT64, 0, &fit.start);
    if (status == REAMS_OK)
        status = reams_graph_apply(g, &(reams_node){"insert_axis", {y}, {{"axis", NULL, 1}}}, &column, NULL);
    if (status == REAMS_OK)
        status =
            reams_graph_apply(g, &(reams_node){"subtract", {fit.parameters, column}}, &fit.residuals, NULL);
    if (status == REAMS_OK) status = reams_graph_fit(g, &fit, &found, NULL);
    return status == REAMS_OK
               ? reams_program_new(g, &(reams_subgraph){1, &y, 1, &found.x}, REAMS_FUSED, program)
               : status;
}

typedef struct recipe {
    reams_status (*make)(reams_graph *g, reams_program **program);
} recipe;

static reams_status pass_a_program_along(const reams_context *ctx, const void *given,
                                         reams_tensor **results) {
    static char bytes[1 << 17];
    double numbers[] = {1, -1};
    int64_t length = 0;
    reams_graph *g = NULL;
    reams_program *whole = NULL, *part = NULL, *loaded = NULL;
    reams_tensor *x = NULL;
    reams_status status = reams_graph_new(&g);
    if (status == REAMS_OK) status = ((const recipe *)given)->make(g, &whole);
    if (status == REAMS_OK) status = reams_program_resize(whole, 0, 0, 2, &part);
    if (status == REAMS_OK) status = reams_program_save(part, bytes, sizeof bytes, &length);
    if (status == REAMS_OK) status = reams_program_load(bytes, length, &loaded);
    if (status == REAMS_OK) status = reams_wrap(ctx, numbers, REAMS_FLOAT64, SHAPE(2), NULL, NULL, &x);
    if (status == REAMS_OK) status = reams_program_run(ctx, loaded, (const reams_tensor *[]){x}, &results);
    reams_program_release(whole), reams_program_release(part), reams_program_release(loaded);
    reams_graph_release(g), drop(&x);
    return status;
}

void run_tests(reams_context *ctx) {
    char path[] = "/tmp/reams-test-XXXXXX";
    int file = mkstemp(path);
    CHECK(dprintf(file, "%%%%MatrixMarket matrix coordinate real general\n"
                        "4 3 6\n1 1 2\n2 2 3\n3 3 1\n4 1 1\n4 3 5\n1 1 1\n") > 0);
    close(file);
    fail_each_allocation(ctx, solve_from_a_file, path);
    fail_each_allocation(ctx, pass_a_tensor_along, path);
    unlink(path);
    if (!strcmp(device_name, "cpu")) {
        fail_each_allocation(ctx, pass_a_program_along, &(recipe){differentiate_a_scan});
        fail_each_allocation(ctx, pass_a_program_along, &(recipe){fit_to_numbers});
        a_small_call_with_its_outputs_allocates_nothing(ctx);
    }
    try_operations(ctx);
}
