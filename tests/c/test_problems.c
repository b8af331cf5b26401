/* Problems whose residuals come from a C function. The Python tests have the rest. */
#include "check.h"

#include <math.h>
#include <reams/problem.h>
#include <stddef.h>

/* r = x - aim, by calls that work on any device. It fails once `user` has counted down to zero. */
static int32_t distance(void *user, const reams_context *ctx, const reams_tensor *const *arguments,
                        reams_tensor *residuals, reams_tensor *const *jacobians) {
    if (user && --*(int *)user == 0) return 7;
    if (jacobians) {
        CHECK(!jacobians[1]);
        reams_tensor *identity = jacobians[0];
        OK(reams_eye(ctx, reams_dtype_of(residuals), 3, reams_shape(jacobians[0]), &identity));
        OK(reams_copy(ctx, identity, (reams_tensor *[]){jacobians[0]}));
        reams_release(identity);
    }
    return reams_subtract(ctx, arguments[0], arguments[1], &residuals);
}

static bool is_near(const reams_context *ctx, const reams_tensor *a, int64_t count, const double *values) {
    reams_tensor *copy = fetch(ctx, a);
    bool all = reams_size(copy) == count;
    for (int64_t k = 0; all && k < count; k++)
        all = cabs(((double complex *)reams_data(copy))[k] - values[k]) < 2e-3;
    return reams_release(copy), all;
}

/* Each of two points on the unit circle is drawn to two aims, which lie on either side of its answer. */
static reams_problem *circle_problem(const reams_context *ctx, void *user, reams_variables **x) {
    reams_problem *problem = NULL;
    reams_tensor *start = tensor_of(cpu, REAMS_FLOAT64, SHAPE(2, 2), VALUES(0.6, 0.8, 0.6, 0.8));
    reams_tensor *which = tensor_of(ctx, REAMS_INT32, SHAPE(4), VALUES(0, 1, 1, 0));
    reams_tensor *aims =
        tensor_of(cpu, REAMS_FLOAT64, SHAPE(4, 2), VALUES(1, 0.25, 0.25, 1, -0.25, 1, 1, -0.25));
    OK(reams_problem_new(ctx, REAMS_FLOAT64, &problem));
    OK(reams_problem_add_variables(
        ctx, problem, start, &(reams_variables_options){sizeof(reams_variables_options), REAMS_SPHERE}, x));
    const reams_residual_argument arguments[] = {{*x, which}, {NULL, aims}};
    reams_residuals r = {sizeof r, 2, arguments, .function = distance, user, .loss = REAMS_LOSS_HUBER};
    FAILS(reams_problem_add_residuals(ctx, problem, &r), "rows, got 0");
    r.rows = 2;
    OK(reams_problem_add_residuals(ctx, problem, &r));
    r.function = NULL;
    FAILS(reams_problem_add_residuals(ctx, problem, &r), "either a program or a function");
    drop(&start), drop(&which), drop(&aims);
    return problem;
}

static void test_an_own_function(const reams_context *ctx) {
    reams_variables *x = NULL;
    reams_problem *problem = circle_problem(ctx, NULL, &x);
    reams_tensor *result = NULL;
    const reams_problem_summary *summary = NULL;
    FAILS(reams_problem_solve(ctx, problem,
                              &(reams_problem_options){sizeof(reams_problem_options), .max_iterations = 1},
                              NULL),
          "stopped by max_iterations after 1 steps");
    OK(reams_problem_solve(ctx, problem, NULL, &summary));
    CHECK(summary->converged && fabs(summary->cost - 0.125) < 1e-9 && summary->unknowns == 2);
    OK(reams_variables_get(ctx, x, &result));
    CHECK(is_near(ctx, result, VALUES(1, 0, 0, 1)));
    drop(&result);
    OK(reams_variables_covariance(ctx, x, NULL, &result));
    CHECK(has_shape(result, SHAPE(2, 1, 1)) && is_near(ctx, result, VALUES(0.5, 0.5)));
    drop(&result), reams_problem_release(problem);
}

static int32_t cancel_at_once(void *ctx, const reams_problem_step *step) {
    return (void)step, reams_cancel(ctx), 0;
}

static void test_a_solve_may_fail_and_be_repeated(const reams_context *ctx) {
    int calls_left = 4;
    reams_variables *x = NULL;
    reams_context *cancelled = NULL;
    reams_problem *problem = circle_problem(ctx, &calls_left, &x);
    FAILS(reams_problem_solve(ctx, problem, NULL, NULL), "the function of residuals 0 failed with 7");
    OK(reams_derive(ctx, NULL, &cancelled));
    const reams_problem_options options = {sizeof options, .progress = cancel_at_once, cancelled};
    CHECK(reams_problem_solve(cancelled, problem, &options, NULL) == REAMS_ERROR_CANCELLED);
    OK(reams_problem_solve(ctx, problem, NULL, NULL));
    reams_close(cancelled), reams_problem_release(problem);
}

void run_tests(reams_context *ctx) {
    test_an_own_function(ctx);
    test_a_solve_may_fail_and_be_repeated(ctx);
}
