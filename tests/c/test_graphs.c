/* Graphs, their derivatives, and programs. */
#include "check.h"

#include <math.h>
#include <stddef.h>
#include <string.h>

#define MATRICES(...) tensor_of(ctx, REAMS_FLOAT64, SHAPE(2, 2, 2), VALUES(__VA_ARGS__))
#define OF(...) ((reams_value *[]){__VA_ARGS__})

static reams_value *apply(reams_graph *g, reams_node step) {
    reams_value *result = NULL;
    OK(reams_graph_apply(g, &step, &result, NULL));
    return result;
}

static reams_graph *graph_with_input(reams_value **a) {
    reams_graph *g = NULL;
    OK(reams_graph_new(&g));
    OK(reams_graph_input(g, REAMS_FLOAT64, SHAPE(2, 2, 2), a));
    return g;
}

static reams_program *program_of(reams_graph *g, reams_value *input, reams_value *output) {
    reams_program *program = NULL;
    OK(reams_program_new(g, &(reams_subgraph){1, &input, 1, &output}, 0, &program));
    return program;
}

static reams_status run(const reams_context *ctx, const reams_program *program, const reams_tensor *a,
                        reams_tensor **out) {
    return reams_program_run(ctx, program, &a, &out);
}

/* The gradient of 3 det A is three times the cofactors, and its change along A is the same again. */
static void derivatives_compose_and_outlive_their_graph(const reams_context *ctx) {
    reams_value *a = NULL, *three = NULL, *gradient = NULL, *change = NULL;
    reams_graph *g = graph_with_input(&a);
    OK(reams_graph_constant(g, REAMS_FLOAT64, 3, &three));
    reams_value *loss = apply(g, (reams_node){"multiply", {three, apply(g, (reams_node){"det", {a}})}});
    CHECK(reams_value_form(loss)->ndim == 1 && reams_value_form(loss)->shape[0] == 2);
    OK(reams_graph_vjp(g, &(reams_subgraph){1, &a, 1, &loss}, NULL, &gradient));
    OK(reams_graph_jvp(g, &(reams_subgraph){1, &a, 1, &gradient}, &a, &change));
    reams_program *program = NULL;
    OK(reams_program_new(g, &(reams_subgraph){1, &a, 4, OF(loss, gradient, change, a)}, 0, &program));
    reams_graph_release(g);

    reams_tensor *x = MATRICES(2, 1, 0, 4, 1, 0, 0, 0), *first = NULL, *second = NULL, *same = NULL;
    OK(reams_program_run(ctx, program, (const reams_tensor *[]){x},
                         (reams_tensor * *[]){NULL, &first, &second, &same}));
    CHECK(holds(ctx, first, VALUES(12, 0, -3, 6, 0, 0, 0, 3)) &&
          holds(ctx, second, VALUES(12, 0, -3, 6, 0, 0, 0, 3)));
    CHECK(holds(ctx, same, VALUES(2, 1, 0, 4, 1, 0, 0, 0)) && reams_data(same) != reams_data(x));
    FAILS(reams_program_run(ctx, program, (const reams_tensor *[]){x},
                            (reams_tensor * *[]){NULL, &first, &first, NULL}),
          "the outputs 1 and 2 overlap");
    drop(&x), drop(&first), drop(&second), drop(&same);
    reams_program_release(program);
}

static void outputs_follow_the_rules_of_a_call(const reams_context *ctx) {
    reams_value *a = NULL;
    reams_graph *g = graph_with_input(&a);
    reams_value *turned = apply(g, (reams_node){"transpose", {a}, {{"axis1", NULL, 0}}});
    reams_program *program = program_of(g, a, apply(g, (reams_node){"add", {a, turned}}));
    reams_tensor *x = tensor_of(ctx, REAMS_FLOAT64, SHAPE(2, 2, 2), COUNTING), *resized = NULL, *out = NULL;
    reams_tensor *wrong = tensor_of(ctx, REAMS_FLOAT32, SHAPE(2, 2, 2), COUNTING);
    OK(reams_empty(ctx, REAMS_FLOAT64, SHAPE(0), &resized));
    OK(run(ctx, program, x, &resized));
    OK(run(ctx, program, x, &x));
    CHECK(holds(ctx, x, VALUES(0, 5, 4, 9, 5, 10, 9, 14)) &&
          holds(ctx, resized, VALUES(0, 5, 4, 9, 5, 10, 9, 14)));
    FAILS(run(ctx, program, x, &wrong), "the output 0 must be float64");
    FAILS(run(ctx, program, wrong, &out),
          "input 0 of the program must be float64 of shape (2, 2, 2), got float32");
    if (strcmp(device_name, "cpu")) FAILS(run(cpu, program, x, &out), "mixed devices: input 0");
    CHECK(!out);
    drop(&x), drop(&resized), drop(&wrong);
    reams_program_release(program), reams_graph_release(g);
}

static void a_failure_is_an_error_or_data(const reams_context *ctx) {
    reams_value *a = NULL, *inverse = NULL, *info = NULL;
    reams_graph *g = graph_with_input(&a);
    OK(reams_graph_apply(g, &(reams_node){"inv", {a}}, &inverse, &info));
    reams_program *quiet = program_of(g, a, info);
    apply(g, (reams_node){"cholesky", {a}});
    reams_program *checked = program_of(g, a, info);
    reams_tensor *x = MATRICES(1, 0, 0, 1, 1, 0, 0, 0), *out = NULL;
    CHECK(run(ctx, checked, x, &out) == REAMS_ERROR_NUMERICAL && !out);
    FAILS(run(ctx, checked, x, &out), "cholesky: the matrix at batch index (1");
    OK(run(ctx, quiet, x, &out));
    CHECK(holds(ctx, out, VALUES(0, 2)));
    drop(&x), drop(&out);
    reams_program_release(quiet), reams_program_release(checked), reams_graph_release(g);
}

/* The first program starts in the middle of its graph, and so leaves the inverse out. */
static void programs_are_cut_anywhere_and_called_in_graphs(const reams_context *ctx) {
    reams_value *a = NULL, *b = NULL, *once = NULL, *twice = NULL;
    reams_graph *g = graph_with_input(&a), *other = graph_with_input(&b);
    reams_value *inverse = apply(g, (reams_node){"inv", {a}});
    reams_program *square = program_of(g, inverse, apply(g, (reams_node){"matmul", {inverse, inverse}}));
    OK(reams_graph_call(other, square, &b, &once));
    OK(reams_graph_call(other, square, &once, &twice));
    reams_program *fourth = program_of(other, b, twice);
    reams_tensor *x = MATRICES(1, 1, 0, 1, 2, 0, 0, 0), *out = NULL;
    OK(run(ctx, fourth, x, &out));
    CHECK(holds(ctx, out, VALUES(1, 4, 0, 1, 16, 0, 0, 0)));
    drop(&x), drop(&out);
    reams_program_release(square), reams_program_release(fourth);
    reams_graph_release(g), reams_graph_release(other);
}

/* They pass vectors to the C library, which each compiler has to get right. */
static void elementary_functions_are_the_c_librarys(const reams_context *ctx) {
    const double given[] = {0.25, 0.5, 0.75, 1, 1.5, 2, 2.5, 3};
    reams_value *a = NULL;
    reams_graph *g = graph_with_input(&a);
    reams_value *base = apply(g, (reams_node){"exp", {a}}), *exponent = apply(g, (reams_node){"sin", {a}});
    reams_program *program = program_of(g, a, apply(g, (reams_node){"power", {base, exponent}}));
    reams_tensor *x = tensor_of(ctx, REAMS_FLOAT64, SHAPE(2, 2, 2), 8, given), *out = NULL;
    OK(run(ctx, program, x, &out));
    reams_tensor *host = fetch(ctx, out);
    for (ptrdiff_t i = 0; i < 8; i++)
        CHECK(fabs(((double *)reams_data(host))[2 * i] / exp(given[i] * sin(given[i])) - 1) < 1e-14);
    drop(&x), drop(&out), drop(&host);
    reams_program_release(program), reams_graph_release(g);
}

static void mistakes_are_named_and_spoil_nothing(const reams_context *ctx) {
    reams_value *a = NULL, *foreign = NULL, *b = NULL, *out = NULL;
    reams_graph *g = graph_with_input(&a), *other = graph_with_input(&foreign);
    reams_program *program = NULL;
    OK(reams_graph_input(g, REAMS_FLOAT64, SHAPE(3, 1), &b));
    FAILS(reams_graph_input(g, REAMS_FLOAT64, SHAPE(-1), &out), "graph_input");
    FAILS(reams_graph_constant(g, 99, 1, &out), "type");
    FAILS(reams_graph_constant(g, REAMS_INT32, 1e30, &out), "int32");
    FAILS(reams_graph_apply(g, &(reams_node){"report", {a}}, &out, NULL), "there is no operation");
    FAILS(reams_graph_apply(g, &(reams_node){"solve", {a}}, &out, NULL), "solve: it takes 2 inputs, got 1");
    FAILS(reams_graph_apply(g, &(reams_node){"solve", {a, b}}, &out, NULL),
          "solve: b must have as many rows");
    FAILS(reams_graph_apply(g, &(reams_node){"solve", {NULL, b}}, &out, NULL), "");
    FAILS(reams_graph_apply(g, &(reams_node){"inv", {a}, {{"mode", "r"}}}, &out, NULL),
          "no parameter \"mode\"");
    FAILS(reams_graph_apply(g, &(reams_node){"add", {a, a}}, &out, &out), "it has no status");
    FAILS(reams_graph_apply(g, &(reams_node){"add", {a, foreign}}, &out, NULL), "belongs to another graph");
    FAILS(reams_graph_vjp(g, &(reams_subgraph){1, &a, 1, &a}, &b, &out), "cotangent");
    FAILS(reams_graph_jvp(g, &(reams_subgraph){1, &a, 1, &a}, NULL, &out), "NULL");
    FAILS(reams_program_new(g, &(reams_subgraph){2, OF(a, a), 1, &a}, 0, &program), "are the same value");
    FAILS(reams_program_new(g, &(reams_subgraph){-1, &a, 1, &a}, 0, &program), "negative");
    FAILS(reams_program_new(g, &(reams_subgraph){1, &a, 1, &b}, 0, &program),
          "an input that the subgraph lacks");
    CHECK(!out && !program && !reams_value_form(NULL));
    FAILS(run(ctx, NULL, NULL, NULL), "an input that the subgraph lacks");

    program = program_of(g, a, apply(g, (reams_node){"add", {a, a}}));
    FAILS(reams_graph_call(g, program, &b, &out), "got float64 of shape (3, 1)");
    reams_program_release(program), reams_graph_release(g), reams_graph_release(other);
}

void run_tests(reams_context *ctx) {
    derivatives_compose_and_outlive_their_graph(ctx);
    outputs_follow_the_rules_of_a_call(ctx);
    a_failure_is_an_error_or_data(ctx);
    programs_are_cut_anywhere_and_called_in_graphs(ctx);
    elementary_functions_are_the_c_librarys(ctx);
    mistakes_are_named_and_spoil_nothing(ctx);
}
