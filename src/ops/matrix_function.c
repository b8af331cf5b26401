/* Functions of Hermitian matrices: f(A) = V diag(f(w)) V^H. */
#include "ops/composite.h"
#include "ops/elements.h"

enum { FUNCTION, EXPONENT, ATOL, RTOL };

_Static_assert((int)REAMS_POWER == FUNCTION_POWER && (int)REAMS_EXP == FUNCTION_EXP, "one order");

static const char *const functions[] = {"power", "sqrt", "log", "exp", NULL};

static reams_status infer_matrix_function(call *c) {
    double p = c->parameter[EXPONENT];
    int f = (int)c->parameter[FUNCTION];
    if (f == REAMS_POWER && !isfinite(p)) return refuse("p must be finite, and given for a power");
    if (f != REAMS_POWER && !isnan(p))
        return refuse("p is only for a power, got p = %g for %s", p, functions[f]);
    for (int i = ATOL; i <= RTOL; i++)
        if (!isfinite(c->parameter[i]) || c->parameter[i] < 0)
            return refuse("%s must be finite and not negative, got %g", c->op->about.parameters[i].name,
                          c->parameter[i]);
    return infer_like_square(c);
}

static reams_status compose_matrix_function(composite *k, const call *c) {
    int64_t n = extent_back(c->input[0], 1);
    view w, v = {0};
    if (n == 0) return fill_view(k->ctx, &c->info, INFO_FINE);
    TRY(new_stack(k, &c->batch, real_dtype(c->dtype), 1, n, 0, &w));
    if (is_present(&c->output[0])) TRY(new_stack(k, &c->batch, c->dtype, 2, n, n, &v));
    TRY(run_inner_call(k->ctx,
                       &(call){&eigh_operation, .input = {c->input[0]}, .output = {w, v}, .info = c->info}));
    note_provider(k);
    step function = {STEP_FUNCTION, {{&w, 1, true}}};
    memcpy(function.parameter, c->parameter, sizeof c->parameter);
    if (c->parameter[FUNCTION] != REAMS_POWER) function.parameter[EXPONENT] = 1;
    TRY(run_step(k->ctx, c->dtype, &c->info, &function));
    return is_present(&v) ? assemble_hermitian(k, v, &w, &c->info, &c->output[0]) : REAMS_OK;
}

static reams_status run_matrix_function(const reams_context *ctx, call *c) {
    return run_composite(ctx, c, compose_matrix_function);
}

const operation matrix_function_operation = {
    {"matrix_function", "powers, roots, logarithms and exponentials of symmetric or Hermitian matrices", 1, 1,
     4, .has_info = true,
     .failure = "is not positive definite, and atol and rtol do not make it so: up to eigenvalue",
     .inputs = {"a"}, .outputs = {"result"},
     .parameters = {{"f", "the function", REAMS_CHOICE, functions, .required = true},
                    {"p", "the exponent of a power", REAMS_NUMBER, NULL, NAN},
                    {"atol", "eigenvalues are raised to at least atol + rtol x the largest, except for exp",
                     REAMS_NUMBER},
                    {"rtol", "see atol", REAMS_NUMBER}}},
    infer_matrix_function,
    run_matrix_function};

reams_status reams_matrix_function(const reams_context *ctx, const reams_tensor *a, reams_function f,
                                   double p, double atol, double rtol, reams_tensor **result,
                                   reams_tensor **info) {
    return run_operation(ctx, &matrix_function_operation,
                         &(arguments){{a}, {f, f == REAMS_POWER ? p : NAN, atol, rtol}, {result}, info});
}
