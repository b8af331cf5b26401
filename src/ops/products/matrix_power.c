/* Whole powers, by repeated squaring. */
#include "graph/shapes.h"
#include "ops/calls/call.h"
#include "ops/formulas.h"

#include <math.h>

typedef struct power_options {
    double p;
} power_options;

static reams_status check_matrix_power(call *c) {
    const double p = ((const power_options *)c->options)->p;
    if (p >= 1 && p < 0x1p53 && p == floor(p)) return REAMS_OK;
    return refuse("p must be a whole number from 1 to 2^53 - 1, got %.17g", p);
}

static value *raised(graph *g, value *a, int64_t p) {
    if (p == 1) return a;
    value *half = raised(g, a, p / 2), *square = matmul(g, half, half);
    return p % 2 ? matmul(g, square, a) : square;
}

static void expand_matrix_power(graph *g, const node *y, value **out) {
    out[0] = raised(g, y->in[0], (int64_t)((const power_options *)y->options)->p);
}

OPERATION(matrix_power) = {
    .summary = "positive whole powers of matrices",
    .signature = "a(n,n) -> power(n,n)",
    .options_bytes = sizeof(power_options),
    .parameters = {NUMBER(power_options, p, "the exponent", 2)},
    .check = check_matrix_power,
    .expand = expand_matrix_power,
    .takes_integers = true,
};

reams_status reams_matrix_power(const reams_context *ctx, const reams_tensor *a, int64_t p,
                                reams_tensor **out) {
    return run_operation(ctx, &matrix_power_operation, &(arguments){{a}, &(power_options){(double)p}, {out}});
}
