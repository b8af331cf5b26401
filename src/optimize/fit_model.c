#include "optimize/fit_model.h"

#include "net/resize.h"
#include "ops/derivatives/rules.h"
#include "optimize/fit_limits.h"

#include <stdlib.h>

extern operation divide_operation;

/* Up to here each column of the Jacobian has its own nodes, which leave out what its parameter does not
 * touch. */
enum { MOST_NARROW = 32 };

enum { RESIDUALS, SLOPES, COLUMNS }; /* the outputs of `both` */

/* One tangent moves every member at once, so a member that read another's parameters would get wrong slopes.
 */
static void refuse_mixing(graph *g, const procedure *residuals) {
    const reams_form *x = form_of(residuals->function.inputs[0]);
    for (int32_t axis = 0; axis < x->ndim - 1 && g->status == REAMS_OK; axis++) {
        graph trial = {0};
        if (x->shape[axis] > 1) copy_resized(&trial, residuals, 0, axis, x->shape[axis]);
        if (trial.status == REAMS_ERROR_MEMORY)
            fail_graph(g, trial.status);
        else if (trial.status != REAMS_OK)
            fail_graph(
                g, refuse("each fit must keep to its own parameters, as x[..., 0] does, but axis %d is of "
                          "the batch, and %s",
                          axis, reams_last_error()));
        release_graph(&trial);
    }
}

/* ---- Views of one parameter ---- */

static bool find_view_of(const value *x, const value *v, view *seen) {
    if (v == x) return *seen = x->view, true;
    const node *y = v->maker;
    return y->op->view && y->op->rule != CONSTANT && find_view_of(x, y->in[0], seen) &&
           y->op->view(y->options, seen) == REAMS_OK;
}

/* Which parameter the value is, if it is a view of just that one in every member, in their order; or -1. */
static int64_t parameter_seen(const value *x, const value *v) {
    view seen;
    if (v == x || !find_view_of(x, v, &seen)) return -1;
    int64_t stride = cols_of(x);
    for (int32_t axis = seen.form.ndim - 1; axis >= 0; stride *= seen.form.shape[axis--])
        if (seen.form.shape[axis] > 1 && seen.strides[axis] != stride) return -1;
    return stride == form_size(form_of(x)) && seen.offset < cols_of(x) ? seen.offset : -1;
}

/* ---- Differentiating ---- */

/* `inputs` has the parameters whole. If they are also given apart, a view of just one sees only that. */
static value *copy_residuals(graph *g, const procedure *p, value *const *inputs, value *const *parts) {
    const function *f = &p->function;
    value **twins = NEW_IN(g, value *, p->graph.value_count);
    bool *may_be_infinite = NEW_IN(g, bool, p->graph.value_count);
    for (int k = 0; g->status == REAMS_OK && k < f->input_count; k++) twins[f->inputs[k]->number] = inputs[k];
    for (const node *y = p->graph.first; y && g->status == REAMS_OK; y = y->next) {
        const int64_t k = parts && y->op->view ? parameter_seen(f->inputs[0], y->out[0]) : -1;
        if (k >= 0)
            twins[y->out[0]->number] = reshape(g, parts[k], form_of(y->out[0]));
        else if (y->op != &input_operation)
            copy_node(g, y, twins);
        if (g->status == REAMS_OK && meets_limits(y, may_be_infinite))
            twins[y->out[0]->number] = flat_at_limits(g, twins[y->out[0]->number]);
    }
    return g->status == REAMS_OK ? twins[f->outputs[0]->number] : fail_graph(g, g->status);
}

/* The constants count as variables with no tangent. Otherwise every later step would watch for their zeros.
 */
static value *change_along(graph *g, int count, value *const *variables, value *residuals, int k,
                           value *tangent) {
    value **tangents = NEW_IN(g, value *, count), *change = NULL;
    if (tangents)
        tangents[k] = tangent,
        push_forward(g, &(function){count, 1, variables, &residuals}, tangents, &change);
    return g->status == REAMS_OK ? change : residuals;
}

static void differentiate_narrow(graph *g, const procedure *p, value *const *inputs, value **out) {
    const int n = (int)cols_of(inputs[0]), count = n + p->function.input_count - 1;
    value **variables = NEW_IN(g, value *, count), **joined = NEW_IN(g, value *, p->function.input_count);
    if (!joined) return;
    for (int k = 0; k < n; k++) variables[k] = slice(g, inputs[0], -1, k, 1);
    for (int k = 1; k < p->function.input_count; k++) joined[k] = variables[n + k - 1] = inputs[k];
    joined[0] = concatenate(g, -1, n, variables);
    out[RESIDUALS] = copy_residuals(g, p, joined, variables);
    for (int k = 0; k < n; k++)
        out[COLUMNS + k] =
            change_along(g, count, variables, out[RESIDUALS], k, full(g, form_of(variables[k]), 1));
    out[SLOPES] = stack_along(g, -2, n, out + COLUMNS);
}

/* It takes the columns in a loop. */
static void differentiate_wide(graph *g, const procedure *p, value *const *inputs, value **out) {
    const int64_t n = cols_of(inputs[0]);
    const reams_dtype dtype = dtype_of(inputs[0]);
    out[RESIDUALS] = copy_residuals(g, p, inputs, NULL);
    value *direction = add_placeholder(g, &(reams_form){dtype, 1, {n}});
    value *column = change_along(g, p->function.input_count, inputs, out[RESIDUALS], 0,
                                 broadcast(g, direction, form_of(inputs[0])));
    value *directions = eye(g, &(reams_form){dtype, 2, {n, n}});
    const node *loop = add_scan(g, (scan){.length = n, .sequences = 1, .stacks = 1},
                                &(function){1, 1, &direction, &column}, &directions, DROP_REPORTS);
    if (g->status != REAMS_OK) return;
    out[SLOPES] = loop->results[0];
    for (int32_t axis = 1; axis < ndim_of(column); axis++)
        out[SLOPES] = swap_axes(g, out[SLOPES], axis - 1, axis);
}

fit_model differentiate_model(graph *g, const procedure *residuals, value *const *constants) {
    const function *f = &residuals->function;
    const int64_t n = cols_of(f->inputs[0]);
    const bool is_narrow = n <= MOST_NARROW;
    graph draft = {0};
    value **inputs = NEW_IN(&draft, value *, f->input_count), *out[COLUMNS + MOST_NARROW] = {0};
    procedure *both = new_procedure(g);
    for (int k = 0; inputs && k < f->input_count; k++)
        inputs[k] = add_placeholder(&draft, form_of(f->inputs[k]));
    refuse_mixing(&draft, residuals);
    if (inputs && draft.status == REAMS_OK)
        (is_narrow ? differentiate_narrow : differentiate_wide)(&draft, residuals, inputs, out);
    const function found = {f->input_count, COLUMNS + (is_narrow ? (int)n : 0), inputs, out};
    fail_graph(g, draft.status);
    if (g->status == REAMS_OK) fail_graph(g, extract_function(both, &draft, &found, DROP_REPORTS));
    release_graph(&draft);
    return (fit_model){both, constants};
}

/* ---- Evaluating ---- */

/* A division costs as much as ten products, and the derivatives repeat it for each parameter. */
static bool has_shared_divisor(const node *y, const value *residuals) {
    if (y->op != &divide_operation) return false;
    return y->out[0]->number > residuals->number ||
           form_size(form_of(y->in[1])) < form_size(form_of(y->out[0]));
}

static value *times_reciprocal(graph *g, value *a, value *b) {
    return multiply(g, a, divide(g, number_like(g, b, 1), b));
}

evaluation evaluate_model(graph *g, const fit_model *model, value *x) {
    const function *f = &model->both->function;
    value **out = NEW_IN(g, value *, f->output_count),
          **twins = out ? new_twins(g, &model->both->graph) : NULL;
    for (int k = 0; twins && k < f->input_count; k++)
        twins[f->inputs[k]->number] = k ? model->constants[k - 1] : x;
    for (const node *y = model->both->graph.first; twins && y && g->status == REAMS_OK; y = y->next)
        if (has_shared_divisor(y, f->outputs[RESIDUALS]))
            twins[y->out[0]->number] = times_reciprocal(g, twins[y->in[0]->number], twins[y->in[1]->number]);
        else if (y->op != &input_operation)
            copy_node(g, y, twins);
    for (int k = 0; twins && k < f->output_count; k++) out[k] = twins[f->outputs[k]->number];
    free((void *)twins);
    if (!out || g->status != REAMS_OK) return (evaluation){x, x};
    return (evaluation){out[RESIDUALS], out[SLOPES], f->output_count > COLUMNS ? out + COLUMNS : NULL};
}
