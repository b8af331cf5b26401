/* Checking a batch of fits, and recording it in a graph. */
#include "graph/shapes.h"
#include "net/builder.h"
#include "ops/formulas.h"
#include "optimize/fit_results.h"
#include "optimize/loss.h"

#include <math.h>

static const char *explain_status(int32_t info) {
    switch (info) {
    case INFO_LIMIT: return "has not converged within its limit of evaluations";
    case INFO_OUTSIDE: return "starts outside its bounds, or has a lower bound that is not below the upper";
    case INFO_STALLED: return "has stalled short of a minimum: its model is not smooth or not finite there";
    case INFO_UNDETERMINED:
        return "has ended where the data do not determine every parameter; start nearer, remove a parameter "
               "that "
               "others make up for, or use float64";
    default:
        return "has NaN or infinity in its data, or in its model or that model's derivatives at the start";
    }
}

OPERATION(fit) = {
    .signature = "->",
    .explain = explain_status,
    .options_bytes = sizeof(fit_options),
    .write_out = write_out_fit,
    .refuses_non_finite = true,
};

/* ---- Recording ---- */

static reams_status check_model(const value *x, const value *r) {
    if (x->maker->op != &input_operation || x->is_bound)
        return refuse("the parameters must be a new value from reams_graph_input");
    if ((dtype_of(x) != REAMS_FLOAT32 && dtype_of(x) != REAMS_FLOAT64) || dtype_of(r) != dtype_of(x))
        return refuse("the parameters and the residuals must both be float32 or both float64, got %s and %s",
                      reams_dtype_name(dtype_of(x)), reams_dtype_name(dtype_of(r)));
    reams_form wanted = *form_of(x);
    if (wanted.ndim > 0 && ndim_of(r) > 0) wanted.shape[wanted.ndim - 1] = cols_of(r);
    if (wanted.ndim > 0 && same_shape(&wanted, form_of(r)) && cols_of(x) > 0 && cols_of(r) > 0)
        return REAMS_OK;
    return refuse_shape(
        "it takes parameters (..., n) and residuals (..., m) with one batch and at least one of "
        "each, got shapes %s and %s",
        shape_text(form_of(x)).text, shape_text(form_of(r)).text);
}

static reams_status check_operand(const char *name, const value *v, const reams_form *wanted) {
    bool suits = !v || (dtype_of(v) == wanted->dtype && ndim_of(v) <= wanted->ndim);
    for (int32_t k = 1; v && suits && k <= ndim_of(v); k++)
        suits = extent_back(&v->view, k) == 1 || extent_back(&v->view, k) == wanted->shape[wanted->ndim - k];
    if (suits) return REAMS_OK;
    return refuse_shape("%s must be %s and broadcast to shape %s, got %s of shape %s", name,
                        reams_dtype_name(wanted->dtype), shape_text(wanted).text,
                        reams_dtype_name(dtype_of(v)), shape_text(form_of(v)).text);
}

static reams_status check_fit(const reams_fit *f, const value *x, const value *r, value *const *in) {
    TRY(check_model(x, r));
    reams_form batch = *form_of(x);
    batch.ndim--;
    TRY(check_operand("the start", in[START], form_of(x)));
    TRY(check_operand("the lower bounds", in[LOWER], form_of(x)));
    TRY(check_operand("the upper bounds", in[UPPER], form_of(x)));
    TRY(check_operand("the count of observations", in[OBSERVATIONS], &batch));
    if (!(f->ftol >= 0 && f->xtol >= 0 && f->gtol >= 0 && isfinite(f->ftol + f->xtol + f->gtol)))
        return refuse("ftol, xtol and gtol must be finite and not negative, got %g, %g and %g", f->ftol,
                      f->xtol, f->gtol);
    if (f->max_evaluations < 0 || f->max_evaluations > INT32_MAX)
        return refuse("the limit of evaluations must be from 1 to %d, got %lld", INT32_MAX,
                      (long long)f->max_evaluations);
    return check_loss(f->loss, f->loss_scale);
}

static value *number_unless_zero(graph *g, const value *like, double x) {
    return x == 0 ? NULL : add_number(g, dtype_of(like), (reams_scalar){x});
}

/* The batch of x, and then the extents that are not zero. */
static reams_form form_for(graph *g, const value *x, reams_dtype dtype, int64_t rows, int64_t cols) {
    int64_t shape[REAMS_MAX_DIMS + 1];
    int32_t ndim = ndim_of(x) - 1;
    reams_form form = {dtype};
    for (int32_t axis = 0; axis < ndim; axis++) shape[axis] = form_of(x)->shape[axis];
    if (rows) shape[ndim++] = rows;
    if (cols) shape[ndim++] = cols;
    fail_graph(g, make_form(dtype, ndim, shape, &form));
    return form;
}

/* A promise of ftol times the cost is a distance of sqrt(ftol m) standard deviations. */
static double default_ftol(const value *r) {
    return dtype_of(r) == REAMS_FLOAT64 ? 1e-13 : fmin(1e-6, 1e-4 / (double)cols_of(r));
}

static const node *add_fit(graph *g, const reams_fit *f, value *x, value *r, value **in) {
    const int64_t m = cols_of(r), n = cols_of(x);
    const reams_dtype dtype = dtype_of(x);
    const reams_form each = form_for(g, x, REAMS_INT32, 0, 0);
    const reams_form forms[FIT_RESULTS] = {[X] = *form_of(x),
                                           [COVARIANCE] = form_for(g, x, dtype, n, n),
                                           [COST] = form_for(g, x, dtype, 0, 0),
                                           [RESIDUALS] = *form_of(r),
                                           [JACOBIAN] = form_for(g, x, dtype, m, n),
                                           [GRADIENT] = *form_of(x),
                                           [ACTIVE] = form_for(g, x, REAMS_INT32, 0, n),
                                           [EVALUATIONS] = each,
                                           [REASON] = each,
                                           [STATUS] = each};
    in[LOSS_SCALE] = f->loss == REAMS_LOSS_LINEAR ? NULL : number_unless_zero(g, x, f->loss_scale);
    in[FTOL] = number_unless_zero(g, x, f->ftol ? f->ftol : default_ftol(r));
    in[XTOL] = number_unless_zero(g, x, f->xtol), in[GTOL] = number_unless_zero(g, x, f->gtol);
    const fit_options options = {f->max_evaluations ? f->max_evaluations : 200 * (n + 1), f->loss,
                                 f->absolute_sigma != 0};
    return add_macro(g, &fit_operation, &options, &(function){1, 1, &x, &r}, FIT_INPUTS, in, FIT_RESULTS,
                     forms);
}

static value *unwrap_if_given(reams_graph *owner, reams_value *given) {
    value **values = given ? unwrap_values(owner, 1, &given) : NULL;
    return values ? *values : NULL;
}

reams_status reams_graph_fit(reams_graph *graph, const reams_fit *fit, reams_fit_result *result,
                             reams_value **info) {
    if (!graph) return null_handle("graph_fit");
    REQUIRE("graph_fit", fit);
    REQUIRE("graph_fit", result);
    reams_fit f = {0};
    TRY(blame("graph_fit", read_options(fit, &f, sizeof f)));
    if (f.loss_scale == 0) f.loss_scale = 1;
    struct graph *g = &graph->graph;
    value **needed = unwrap_values(graph, 3, (reams_value *[]){f.parameters, f.residuals, f.start});
    value *in[FIT_INPUTS] = {needed ? needed[2] : NULL, unwrap_if_given(graph, f.lower),
                             unwrap_if_given(graph, f.upper), unwrap_if_given(graph, f.observations)};
    if (needed && g->status == REAMS_OK) fail_graph(g, blame("fit", check_fit(&f, needed[0], needed[1], in)));
    const node *y = needed && g->status == REAMS_OK ? add_fit(g, &f, needed[0], needed[1], in) : NULL;
    if (y && g->status == REAMS_OK && !info) add_report(g, &fit_operation, y->results[STATUS]);
    reams_value *all[FIT_RESULTS];
    TRY(conclude(graph, FIT_RESULTS, y ? y->results : NULL, all));
    *result =
        (reams_fit_result){all[X],        all[COVARIANCE], all[COST],        all[RESIDUALS], all[JACOBIAN],
                           all[GRADIENT], all[ACTIVE],     all[EVALUATIONS], all[REASON]};
    if (info) *info = all[STATUS];
    return REAMS_OK;
}
