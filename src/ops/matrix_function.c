/* Functions of Hermitian matrices: f(A) = V diag(f(w)) V^H. */
#include "ops/matrix_function.h"

#include "graph/run.h"
#include "ops/calls/call.h"
#include "ops/formulas.h"
#include "ops/steps.h"
#include "ops/trial.h"

_Static_assert((int)REAMS_POWER == FUNCTION_POWER && (int)REAMS_EXP == FUNCTION_EXP, "one order");

static const char *const functions[] = {"power", "sqrt", "log", "exp", NULL};

static reams_status check_floor(const char *name, double given) {
    return isfinite(given) && given >= 0 ? REAMS_OK
                                         : refuse("%s must be finite and not negative, got %g", name, given);
}

static reams_status check_function(call *c) {
    const function_options *o = c->options;
    if (o->f == REAMS_POWER && !isfinite(o->p)) return refuse("p must be finite, and given for a power");
    if (o->f != REAMS_POWER && !isnan(o->p))
        return refuse("p is only for a power, got p = %g for %s", o->p, functions[o->f]);
    TRY(check_floor("atol", o->atol));
    return check_floor("rtol", o->rtol);
}

static void function_by_eigh(graph *g, const node *y, value **out) {
    const function_options *o = y->options;
    if (is_empty(y->in[0])) {
        give_zeros(g, y, out);
        return;
    }
    const node *pairs = as_leader(g, eigh(g, y->in[0], REAMS_LOWER));
    const node *function =
        apply_function(g, pairs->out[EIGH_VALUES], pairs->out[EIGH_VECTORS], pairs->out[INFO],
                       &(function_parameters){o->f, o->p, o->atol, o->rtol});
    out[0] = assemble_hermitian(g, function), out[INFO] = function->out[INFO];
}

/* An iteration sees no eigenvalue, and so could not raise one to a floor. */
static reams_status run_function(const reams_context *ctx, const call *c) {
    const double p = exponent_of(c->options);
    const iteration_goal goal = p > 0 ? GOAL_ROOT : GOAL_INVERSE_ROOT;
    return fabs(p) == 0.5 && !may_have_floor(c->options) && can_iterate(ctx, c, goal)
               ? run_with_iteration(ctx, c, goal)
               : run_expansion(ctx, c);
}

OPERATION(matrix_function) = {
    .summary = "powers, roots, logarithms and exponentials of symmetric or Hermitian matrices",
    .signature = "a(n,n) -> result(n,n), info",
    .failure = "is not positive definite, and atol and rtol do not make it so: up to eigenvalue",
    .options_bytes = sizeof(function_options),
    .parameters =
        {CHOICE(function_options, f, "the function", functions, .required = true),
         NUMBER(function_options, p, "the exponent of a power", NAN),
         NUMBER(function_options, atol,
                "eigenvalues are raised to atol + rtol x the largest, if that is positive, except for exp",
                0),
         NUMBER(function_options, rtol, "see atol", 0)},
    .check = check_function,
    .run = run_function,
    .expand = function_by_eigh,
    .backward = function_backward,
};

reams_status reams_matrix_function(const reams_context *ctx, const reams_tensor *a, reams_function f,
                                   double p, double atol, double rtol, reams_tensor **result,
                                   reams_tensor **info) {
    const function_options o = {f, f == REAMS_POWER ? p : NAN, atol, rtol};
    return run_operation(ctx, &matrix_function_operation, &(arguments){{a}, &o, {result}, info});
}
