/* Scans, fused programs, and their copies for another batch or process. */
#include "check.h"

#include <stdlib.h>
#include <string.h>

#define OF(...) ((reams_value *[]){__VA_ARGS__})

static reams_value *apply(reams_graph *g, reams_node step) {
    reams_value *result = NULL;
    OK(reams_graph_apply(g, &step, &result, NULL));
    return result;
}

static reams_value *input(reams_graph *g, int32_t ndim, const int64_t *shape) {
    reams_value *x = NULL;
    OK(reams_graph_input(g, REAMS_FLOAT64, ndim, shape, &x));
    return x;
}

/* For 2 members and 3 steps of 1 x 1 matrices: carry = shared carry / a. It stacks the carries that it is
 * given. */
typedef struct quotients {
    reams_graph *graph;
    reams_value *first, *divisors, *shared, *last, *stack;
} quotients;

static quotients scan_of_quotients(bool reverse) {
    reams_graph *g = NULL;
    OK(reams_graph_new(&g));
    quotients q = {g, input(g, SHAPE(2, 1, 1)), input(g, SHAPE(3, 2, 1, 1)), input(g, SHAPE(1, 1))};
    reams_value *carry = input(g, SHAPE(2, 1, 1)), *a = input(g, SHAPE(2, 1, 1)), *results[2];
    reams_value *next =
        apply(g, (reams_node){"solve", {a, apply(g, (reams_node){"matmul", {q.shared, carry}})}});
    OK(reams_graph_scan(
        g, &(reams_scan){{2, OF(carry, a), 2, OF(next, carry)}, 1, &q.first, &q.divisors, 3, reverse},
        results));
    q.last = results[0], q.stack = results[1];
    return q;
}

static reams_program *program_of(const quotients *q, reams_value *output, uint32_t flags) {
    reams_program *program = NULL;
    OK(reams_program_new(q->graph, &(reams_subgraph){3, OF(q->first, q->divisors, q->shared), 1, &output},
                         flags, &program));
    return program;
}

/* The members start at 8 and 16, and the shared factor is 2. */
static reams_status run(const reams_context *ctx, const reams_program *program, int64_t count,
                        const double *divisors, reams_tensor **out, reams_tensor **info) {
    const int64_t members = count / 3;
    reams_tensor *given[] = {tensor_of(ctx, REAMS_FLOAT64, SHAPE(members, 1, 1), members, (double[]){8, 16}),
                             tensor_of(ctx, REAMS_FLOAT64, SHAPE(3, members, 1, 1), count, divisors),
                             tensor_of(ctx, REAMS_FLOAT64, SHAPE(1, 1), VALUES(2))};
    const reams_status status =
        reams_program_run(ctx, program, (const reams_tensor *const *)given, (reams_tensor * *[]){out, info});
    for (int k = 0; k < 3; k++) drop(&given[k]);
    return status;
}

static void expect(const reams_context *ctx, reams_program *program, int64_t count, const double *values) {
    reams_tensor *out = NULL;
    OK(run(ctx, program, VALUES(1, 2, 4, 2, 8, 1), &out, NULL));
    CHECK(holds(ctx, out, count, values));
    drop(&out), reams_program_release(program);
}

static void a_scan_and_its_gradient_are_the_same_fused(const reams_context *ctx, uint32_t flags) {
    const quotients forward = scan_of_quotients(false), backward = scan_of_quotients(true);
    reams_value *gradient = NULL;
    OK(reams_graph_vjp(forward.graph, &(reams_subgraph){1, &forward.shared, 1, &forward.last}, NULL,
                       &gradient));
    expect(ctx, program_of(&backward, backward.stack, flags), VALUES(1, 32, 2, 32, 8, 16));
    expect(ctx, program_of(&forward, gradient, flags), VALUES(1.5 * (2 + 32)));
    reams_graph_release(forward.graph), reams_graph_release(backward.graph);
}

static void a_failure_is_an_error_or_data_or_unnoticed(const reams_context *ctx) {
    const quotients q = scan_of_quotients(false);
    reams_program *raising = program_of(&q, q.last, REAMS_FUSED),
                  *unchecked = program_of(&q, q.last, REAMS_UNCHECKED),
                  *telling = program_of(&q, q.last, REAMS_FUSED | REAMS_WITH_INFO);
    reams_tensor *out = NULL, *info = NULL;
    int64_t kernels = 0;
    char text[200];
    CHECK(reams_program_output(telling, 1)->dtype == REAMS_INT32 && !reams_program_output(raising, 1));
    CHECK(reams_program_input(telling, 1)->ndim == 4 && !reams_program_input(telling, 3));
    OK(reams_program_prepare(ctx, telling));
    OK(reams_program_explain(ctx, telling, &kernels, text, sizeof text));
    CHECK(kernels == 1 && strstr(text, "solve"));

    FAILS(run(ctx, raising, VALUES(1, 1, 1, 1, 1, 0), &out, NULL),
          "step 2: solve: the matrix at batch index (1");
    OK(run(ctx, unchecked, VALUES(1, 1, 1, 1, 1, 0), &out, NULL));
    OK(run(ctx, telling, VALUES(1, 1, 1, 1, 1, 0), &out, &info));
    CHECK(holds(ctx, info, VALUES(0, 1)));
    drop(&out), drop(&info);
    reams_program_release(raising), reams_program_release(unchecked), reams_program_release(telling);
    reams_graph_release(q.graph);
}

static void a_program_is_resized_and_saved(const reams_context *ctx) {
    const quotients q = scan_of_quotients(false);
    reams_program *whole = program_of(&q, q.stack, REAMS_FUSED), *part = NULL, *loaded = NULL,
                  *summing = program_of(&q, apply(q.graph, (reams_node){"sum", {q.last}}), 0);
    FAILS(reams_program_resize(summing, 0, 0, 1, &part), "sum sums over that axis");
    FAILS(reams_program_resize(whole, 1, 0, 1, &part), "scan steps along that axis");
    FAILS(reams_program_resize(whole, 3, 0, 1, &part), "no input 3");
    FAILS(reams_program_resize(whole, 0, 3, 1, &part), "axis 3 of shape (2, 1, 1)");
    FAILS(reams_program_resize(whole, 0, 0, -1, &part), "negative");
    OK(reams_program_resize(whole, 0, 0, 1, &part));

    int64_t length = 0;
    OK(reams_program_save(part, NULL, 0, &length));
    char *bytes = malloc((size_t)length);
    OK(reams_program_save(part, bytes, length, &length));
    FAILS(reams_program_load(bytes, length - 1, &loaded), "damaged");
    FAILS(reams_program_load(bytes, 0, &loaded), "damaged");
    OK(reams_program_load(bytes, length, &loaded));
    free(bytes);

    reams_tensor *out = NULL;
    FAILS(run(ctx, loaded, VALUES(1, 0, 1), &out, NULL), "step 1: solve");
    OK(run(ctx, loaded, VALUES(1, 4, 8), &out, NULL));
    CHECK(holds(ctx, out, VALUES(8, 16, 8)));
    drop(&out), reams_graph_release(q.graph);
    reams_program_release(whole), reams_program_release(summing), reams_program_release(part);
    reams_program_release(loaded);
}

static void mistakes_are_named(void) {
    const quotients q = scan_of_quotients(false);
    reams_graph *g = q.graph;
    reams_value *carry = input(g, SHAPE(2, 1, 1)), *entry = input(g, SHAPE(2, 1, 1)), *results[1] = {0};
    reams_program *program = NULL;
    FAILS(reams_graph_scan(g, &(reams_scan){{1, &carry, 1, &q.shared}, 1, &q.first, NULL, 3}, results),
          "carry 0 starts as float64 of shape (2, 1, 1), but the step has float64 of shape (1, 1)");
    FAILS(reams_graph_scan(g, &(reams_scan){{1, &entry, 1, &entry}, 0, NULL, &q.divisors, 4}, results),
          "sequence 0 must be float64 of shape (4, 2, 1, 1)");
    FAILS(reams_graph_scan(g, &(reams_scan){{1, &q.last, 1, &q.last}, 1, &q.first, NULL, 3}, results),
          "a new one from reams_graph_input");
    FAILS(reams_graph_scan(g, &(reams_scan){{1, &carry, 1, &carry}, 2, &q.first, NULL, 3}, results), "carr");
    FAILS(reams_graph_scan(g, &(reams_scan){{1, &carry, 1, &carry}, 1, &q.first, NULL, -1}, results),
          "length");
    FAILS(reams_program_new(g, &(reams_subgraph){0}, 8, &program), "flags");
    FAILS(reams_program_new(g, &(reams_subgraph){0}, REAMS_WITH_INFO | REAMS_UNCHECKED, &program),
          "no `info`");
    CHECK(!results[0] && !program);
    reams_graph_release(g);
}

void run_tests(reams_context *ctx) {
    a_scan_and_its_gradient_are_the_same_fused(ctx, 0);
    a_scan_and_its_gradient_are_the_same_fused(ctx, REAMS_FUSED);
    a_failure_is_an_error_or_data_or_unnoticed(ctx);
    a_program_is_resized_and_saved(ctx);
    mistakes_are_named();
}
