/* Adding variables, and their values. What a caller gives is checked on the host, in float64. */
#include "core/views.h"
#include "graph/elements.h"
#include "graph/shapes.h"
#include "optimize/problem/manifolds.h"
#include "optimize/problem/programs.h"
#include "optimize/problem/system.h"
#include "sparse/block/jacobian.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static double number_at(const view *v, int64_t block, int k) {
    return ((const double *)view_data(v))[block * v->strides[0] + k * v->strides[1]];
}

/* ---- Values ---- */

static reams_status check_length(const reams_variables *v, int64_t block, double *x) {
    const int first = first_curved(v->manifold, v->size);
    const double eps = v->problem->dtype == REAMS_FLOAT32 ? FLT_EPSILON : DBL_EPSILON;
    double length = 0;
    for (int k = first; k < v->size; k++) length = hypot(length, x[k]);
    if (length == 0)
        return refuse("block %" PRId64 " has a %s of length zero", block,
                      v->manifold == REAMS_SPHERE ? "vector" : "quaternion");
    for (int k = first; v->manifold != REAMS_SPHERE && fabs(length - 1) > 4 * eps && k < v->size; k++)
        x[k] /= length;
    return REAMS_OK;
}

static reams_status move_inside(const reams_context *ctx, holdings *passing, const reams_variables *v,
                                double *x) {
    view lower, upper;
    TRY(read_on_host(ctx, passing, &v->lower, REAMS_FLOAT64, &lower));
    TRY(read_on_host(ctx, passing, &v->upper, REAMS_FLOAT64, &upper));
    for (int64_t block = 0; block < v->count; block++)
        for (int k = 0; k < v->size; k++, x++) {
            const double low = number_at(&lower, block, k), high = number_at(&upper, block, k);
            if (!(low <= high && low < INFINITY && high > -INFINITY))
                return refuse("no number lies between the bounds %g and %g, of number %d of block %" PRId64,
                              low, high, k, block);
            *x = fmin(fmax(*x, low), high);
        }
    return REAMS_OK;
}

static reams_status take_values(const reams_context *ctx, holdings *passing, const reams_variables *v,
                                const view *given) {
    const double largest = v->problem->dtype == REAMS_FLOAT32 ? FLT_MAX : DBL_MAX;
    view own;
    if (!same_shape(&given->form, &v->value.form))
        return refuse_shape("the values must have shape %s, got %s", shape_text(&v->value.form).text,
                            shape_text(&given->form).text);
    TRY(blame("the values", read_on_host(ctx, passing, given, REAMS_FLOAT64, &own)));
    double *x = (double *)view_data(&own);
    for (int64_t at = 0; at < v->count * v->size; at++)
        if (!(fabs(x[at]) <= largest))
            return refuse("number %" PRId64 " of block %" PRId64 " is %g, but variables must be finite in %s",
                          at % v->size, at / v->size, x[at], reams_dtype_name(v->problem->dtype));
    for (int64_t block = 0; v->freedom < v->size && block < v->count; block++)
        TRY(check_length(v, block, x + block * v->size));
    if (v->has_bounds) TRY(move_inside(ctx, passing, v, x));
    return copy_view(ctx, &own, &v->value);
}

reams_status reams_variables_set(const reams_context *ctx, reams_variables *variables,
                                 const reams_tensor *values) {
    if (!ctx || !variables || !values) return null_handle("variables_set");
    TRY(blame("variables_set", check_problem(ctx, variables->problem, true)));
    holdings passing = {0};
    const reams_status status = take_values(ctx, &passing, variables, &values->view);
    release_holdings(&passing);
    return finish_call(ctx, "variables_set", status);
}

reams_status reams_variables_get(const reams_context *ctx, const reams_variables *variables,
                                 reams_tensor **values) {
    if (!ctx || !variables) return null_handle("variables_get");
    TRY(blame("variables_get", check_problem(ctx, variables->problem, false)));
    return finish_call(ctx, "variables_get", reams_copy(ctx, &(reams_tensor){1, variables->value}, values));
}

/* ---- Adding ---- */

/* A copy on the device that is seen as (count, freedom). With nothing given, it is one number. */
static reams_status spread(const reams_context *ctx, reams_variables *v, const view *given, double otherwise,
                           view *out) {
    const reams_form whole = {v->problem->dtype, 2, {v->count, v->freedom}};
    reams_form form = given ? given->form : (reams_form){0};
    if (is_complex(form.dtype)) return refuse("it must be real, got %s", reams_dtype_name(form.dtype));
    form.dtype = whole.dtype;
    TRY(hold_array(ctx, &v->held, &form, out));
    TRY(given ? copy_view(ctx, given, out) : fill_view(ctx, out, otherwise));
    if (form.ndim <= 2 && view_expand(out, &whole)) return REAMS_OK;
    return refuse_shape("shape %s does not broadcast to %s", shape_text(&form).text, shape_text(&whole).text);
}

static reams_status take_constants(const reams_context *ctx, holdings *passing, reams_variables *v,
                                   const reams_tensor *given) {
    view mask;
    v->is_constant = v->count == 0;
    if (!given) return spread(ctx, v, NULL, 0, &v->constant);
    TRY(read_on_host(ctx, passing, &given->view, REAMS_FLOAT64, &mask));
    double *each = (double *)view_data(&mask);
    int64_t count = 0;
    for (int64_t k = 0; k < form_size(&mask.form); k++) count += each[k] != 0, each[k] = each[k] != 0;
    v->has_constants = count > 0, v->is_constant |= count == form_size(&mask.form);
    if (mask.form.ndim == 1) add_unit_axis(&mask, 1);
    return spread(ctx, v, &mask, 0, &v->constant);
}

static reams_status fill_in(const reams_context *ctx, holdings *passing, reams_variables *v,
                            const view *values, const reams_variables_options *given) {
    reams_variables_options o;
    TRY(read_options(given, &o, sizeof o));
    const int64_t *shape = values->form.shape;
    if (values->form.ndim != 2 || shape[0] > INT32_MAX || shape[1] < 1 || shape[1] > WIDEST_BLOCK)
        return refuse_shape("the values must have shape (count, size), with a size from 1 to %d, got %s",
                            WIDEST_BLOCK, shape_text(&values->form).text);
    TRY(check_manifold(o.manifold, shape[1]));
    v->manifold = o.manifold, v->count = shape[0], v->size = (int)shape[1],
    v->freedom = freedom_of(o.manifold, v->size);
    v->has_bounds = o.lower || o.upper;
    if (v->has_bounds && o.manifold != REAMS_EUCLIDEAN)
        return refuse("only Euclidean blocks can have bounds");

    const reams_form form = {v->problem->dtype, 2, {v->count, v->size}};
    TRY(hold_array(ctx, &v->held, &form, &v->value));
    TRY(hold_array(ctx, &v->held, &form, &v->trial));
    TRY(blame("constant", take_constants(ctx, passing, v, o.constant)));
    TRY(blame("the lower bound", spread(ctx, v, o.lower ? &o.lower->view : NULL, -INFINITY, &v->lower)));
    TRY(blame("the upper bound", spread(ctx, v, o.upper ? &o.upper->view : NULL, INFINITY, &v->upper)));
    TRY(take_values(ctx, passing, v, values));
    return v->is_constant ? REAMS_OK : make_moves(v);
}

reams_status reams_problem_add_variables(const reams_context *ctx, reams_problem *problem,
                                         const reams_tensor *values, const reams_variables_options *options,
                                         reams_variables **out) {
    if (!ctx || !problem || !values) return null_handle("add_variables");
    REQUIRE("add_variables", out);
    TRY(blame("add_variables", check_problem(ctx, problem, true)));
    reams_variables *v = host_zeros(sizeof *v);
    if (!v) return blame("add_variables", REAMS_ERROR_MEMORY);
    v->problem = problem;
    holdings passing = {0};
    const reams_status status =
        finish_call(ctx, "add_variables", fill_in(ctx, &passing, v, &values->view, options));
    release_holdings(&passing);
    if (status != REAMS_OK) return release_variables(v), status;

    forget_system(problem);
    *(problem->variables ? &problem->last_variables->next : &problem->variables) = v;
    *out = problem->last_variables = v;
    return REAMS_OK;
}
