/* Batched fits through reams/fit.h. */
#include "check.h"

#include <math.h>
#include <reams/fit.h>
#include <stddef.h>

static reams_value *apply(reams_graph *g, reams_node step) {
    reams_value *result = NULL;
    OK(reams_graph_apply(g, &step, &result, NULL));
    return result;
}

/* Square roots of three numbers, as the minima of (x^2 - y)^2. */
static reams_fit roots_of(reams_graph *g, reams_value **y) {
    reams_fit fit = {sizeof fit};
    OK(reams_graph_input(g, REAMS_FLOAT64, SHAPE(3, 1), y));
    OK(reams_graph_input(g, REAMS_FLOAT64, SHAPE(3, 1), &fit.parameters));
    OK(reams_graph_constant(g, REAMS_FLOAT64, 1, &fit.start));
    reams_value *square = apply(g, (reams_node){"multiply", {fit.parameters, fit.parameters}});
    fit.residuals = apply(g, (reams_node){"subtract", {square, *y}});
    return fit;
}

static void test_roots(reams_context *ctx, uint32_t flags, bool with_info) {
    reams_graph *g = NULL;
    reams_value *y = NULL, *info = NULL;
    reams_fit_result found;
    reams_program *program = NULL;
    OK(reams_graph_new(&g));
    reams_fit fit = roots_of(g, &y);
    OK(reams_graph_constant(g, REAMS_FLOAT64, 4, &fit.upper));
    OK(reams_graph_fit(g, &fit, &found, with_info ? &info : NULL));
    reams_value *outputs[] = {found.x, found.active, with_info ? info : found.reason};
    OK(reams_program_new(g, &(reams_subgraph){1, &y, 3, outputs}, flags, &program));

    reams_tensor *data = tensor_of(ctx, REAMS_FLOAT64, SHAPE(3, 1), VALUES(9, 25, NAN));
    reams_tensor *x = NULL, *active = NULL, *status = NULL, *fetched = NULL;
    const reams_status ran = reams_program_run(ctx, program, (const reams_tensor *[]){data},
                                               (reams_tensor * *[]){&x, &active, &status});
    if (with_info) {
        OK(ran);
        fetched = fetch(ctx, x);
        const double complex *roots = reams_data(fetched);
        CHECK(cabs(roots[0] - 3) < 1e-14 && cabs(roots[1] - 4) < 1e-12 && isnan(creal(roots[2])));
        CHECK(holds(ctx, active, VALUES(0, 1, 0)) && holds(ctx, status, VALUES(0, 0, -1)));
    } else {
        FAILS(ran, "the fit at batch index (2,) has NaN");
    }
    drop(&data), drop(&x), drop(&active), drop(&status), drop(&fetched);
    reams_program_release(program), reams_graph_release(g);
}

static void test_mistakes(void) {
    reams_graph *g = NULL;
    reams_value *y = NULL;
    reams_fit_result found;
    OK(reams_graph_new(&g));
    const reams_fit right = roots_of(g, &y);
    reams_fit fit = right;
    fit.parameters = fit.residuals;
    FAILS(reams_graph_fit(g, &fit, &found, NULL), "must be a new value");
    fit = right, fit.residuals = fit.start;
    FAILS(reams_graph_fit(g, &fit, &found, NULL), "got shapes (3, 1) and ()");
    fit = right, fit.observations = y;
    FAILS(reams_graph_fit(g, &fit, &found, NULL), "the count of observations must be");
    fit = right, fit.loss = 5;
    FAILS(reams_graph_fit(g, &fit, &found, NULL), "no loss 5");
    fit = right, fit.max_evaluations = -1;
    FAILS(reams_graph_fit(g, &fit, &found, NULL), "the limit of evaluations");
    fit = right, fit.start = NULL;
    CHECK(reams_graph_fit(g, &fit, &found, NULL) == REAMS_ERROR_ARGUMENT);
    OK(reams_graph_fit(g, &right, &found, NULL));
    FAILS(reams_graph_fit(g, &right, &found, NULL), "must be a new value");
    reams_graph_release(g);
}

void run_tests(reams_context *ctx) {
    test_roots(ctx, REAMS_FUSED, true);
    test_roots(cpu, REAMS_FUSED, false);
    test_roots(cpu, 0, true);
    test_mistakes();
}
