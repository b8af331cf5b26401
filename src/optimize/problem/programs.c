#include "optimize/problem/programs.h"

#include "graph/shapes.h"
#include "net/program.h"
#include "net/resize.h"
#include "ops/derivatives/rules.h"
#include "optimize/loss.h"
#include "optimize/problem/manifolds.h"

#include <inttypes.h>
#include <stdlib.h>

reams_status run_program_on(const reams_context *ctx, const reams_program *program, const view *const *inputs,
                            const view *const *outputs) {
    const int input_count = program->plan->input_count, output_count = program->plan->output_count;
    reams_tensor *tensors = host_bytes((input_count + output_count) * (int64_t)sizeof *tensors);
    reams_tensor *given[MOST_PROGRAM_INPUTS], *made[MOST_ARGUMENTS + 1], **places[MOST_ARGUMENTS + 1];
    if (!tensors) return REAMS_ERROR_MEMORY;
    for (int k = 0; k < input_count; k++) *(given[k] = &tensors[k]) = (reams_tensor){1, *inputs[k]};
    for (int k = 0; k < output_count; k++) {
        places[k] = outputs[k] ? &made[k] : NULL;
        if (outputs[k]) *(made[k] = &tensors[input_count + k]) = (reams_tensor){1, *outputs[k]};
    }
    const reams_status status = reams_program_run(ctx, program, (const reams_tensor *const *)given, places);
    free(tensors);
    return status;
}

/* A matrix that fails gives NaN, which refuses the step. */
static reams_status fuse(const graph *g, const function *f, reams_program **out) {
    const bool is_short = !g->last || g->last->number < MOST_FUSED_NODES;
    return new_program(g, f, REAMS_UNCHECKED | (is_short ? REAMS_FUSED : 0), out);
}

/* ---- Variables ---- */

static reams_status add_moves(graph *g, reams_variables *v) {
    value *x = add_placeholder(g, &v->value.form), *step = add_placeholder(g, &v->lower.form);
    value *lower = add_placeholder(g, &v->lower.form), *upper = add_placeholder(g, &v->lower.form);
    value *constant = add_placeholder(g, &v->lower.form), *const inputs[] = {x, step, lower, upper, constant};
    value *moved = move_on_manifold(g, v->manifold, x, step);
    if (v->has_bounds) moved = minimum(g, maximum(g, moved, lower), upper);
    value *const outputs[] = {moved, size_on_manifold(g, v->manifold, moved),
                              v->has_bounds ? subtract(g, moved, x) : NULL};
    TRY(fuse(g, &(function){4, 2 + v->has_bounds, inputs, outputs}, &v->move));
    if (!v->has_bounds) return REAMS_OK;

    value *zero = number_like(g, x, 0), *descent = step;
    value *is_blocked = logical_or(g, logical_and(g, less_equal(g, x, lower), less(g, descent, zero)),
                                   logical_and(g, greater_equal(g, x, upper), greater(g, descent, zero)));
    value *held = where(g, logical_or(g, is_blocked, equal(g, lower, upper)), number_like(g, x, 1), constant);
    return fuse(g, &(function){5, 1, inputs, &held}, &v->hold);
}

reams_status make_moves(reams_variables *v) {
    graph g = {0};
    const reams_status status = add_moves(&g, v);
    release_graph(&g);
    return status;
}

/* ---- Checking a user's program ---- */

/* The derivatives of all blocks are taken at once, and so would be wrong if a block read another's variables.
 */
static reams_status check_blocks_are_apart(const residual_group *group, const reams_program *program, int k) {
    graph g = {0};
    const function longer = copy_resized(&g, &program->source, k, 0, group->count + 1);
    reams_status status = g.status;
    for (int32_t axis = 1; status == REAMS_OK && axis < ndim_of(longer.outputs[0]); axis++)
        if (form_of(longer.outputs[0])->shape[axis] != group->rows)
            status = refuse("the result has that axis last");
    release_graph(&g);
    if (status != REAMS_ERROR_ARGUMENT && status != REAMS_ERROR_SHAPE) return status;
    return blame("each residual block must depend on its own row of the variables alone", status);
}

reams_status check_residual_program(residual_group *group, const reams_program *program, reams_dtype dtype) {
    const function *f = &program->source.function;
    if (f->input_count != group->argument_count || outputs_of_program(program) != 1)
        return refuse("the program must have %d inputs and 1 output, got %d and %d", group->argument_count,
                      f->input_count, outputs_of_program(program));
    for (int k = 0; k < f->input_count; k++)
        TRY(check_program_input(program, k, &group->arguments[k].given.form));
    const reams_form *r = form_of(f->outputs[0]);
    const int64_t rows = r->ndim == 2 ? r->shape[1] : 1;
    if (r->dtype != dtype || r->ndim < 1 || r->ndim > 2 || r->shape[0] != group->count || rows < 1 ||
        rows > MOST_ROWS)
        return refuse_shape("the residuals must be %s of shape (%" PRId64 ",) or (%" PRId64
                            ", rows), with 1 to %d rows, got %s of shape %s",
                            reams_dtype_name(dtype), group->count, group->count, MOST_ROWS,
                            reams_dtype_name(r->dtype), shape_text(r).text);
    group->rows = (int)rows;
    for (int k = 0; group->count > 1 && k < f->input_count; k++)
        if (is_free(&group->arguments[k])) TRY(check_blocks_are_apart(group, program, k));
    return REAMS_OK;
}

/* ---- Residuals ---- */

/* The residuals (count, rows) as a function of the free arguments, and their derivatives (count, rows, size).
 */
typedef struct linearisation {
    value *r, *x[MOST_ARGUMENTS], *jacobians[MOST_ARGUMENTS];
    reams_manifold manifolds[MOST_ARGUMENTS];
    int count;
} linearisation;

/* A node takes only so many inputs. */
static value *stack_many(graph *g, int32_t axis, int count, value *const *parts) {
    if (count <= REAMS_MAX_INPUTS) return stack_along(g, axis, count, parts);
    value *halves[] = {stack_many(g, axis, count / 2, parts),
                       stack_many(g, axis, count - count / 2, parts + count / 2)};
    return concatenate(g, axis, 2, halves);
}

static void differentiate_by_rows(graph *g, linearisation *l, int rows) {
    value **found = NEW_IN(g, value *, (int64_t)l->count * rows), *gradients[MOST_ARGUMENTS];
    for (int row = 0; found && row < rows; row++) {
        value *entry = select_index(g, l->r, -1, row);
        pull_back(g, &(function){l->count, 1, l->x, &entry}, NULL, gradients);
        for (int k = 0; k < l->count; k++) found[k * rows + row] = gradients[k];
    }
    for (int k = 0; g->status == REAMS_OK && k < l->count; k++)
        l->jacobians[k] = stack_many(g, -2, rows, found + k * rows);
}

static void differentiate_by_columns(graph *g, linearisation *l) {
    for (int k = 0; g->status == REAMS_OK && k < l->count; k++) {
        const int size = (int)cols_of(l->x[k]);
        value **columns = NEW_IN(g, value *, size), *identity = identity_for(g, l->x[k]);
        for (int c = 0; columns && c < size; c++) {
            value *tangent = broadcast(g, select_index(g, identity, 0, c), form_of(l->x[k]));
            push_forward(g, &(function){1, 1, &l->x[k], &l->r}, &tangent, &columns[c]);
        }
        if (g->status == REAMS_OK) l->jacobians[k] = stack_many(g, -1, size, columns);
    }
}

static void differentiate(graph *g, linearisation *l, int rows) {
    int64_t columns = 0;
    for (int k = 0; k < l->count; k++) columns += cols_of(l->x[k]);
    if (rows <= 2 * columns)
        differentiate_by_rows(g, l, rows);
    else
        differentiate_by_columns(g, l);
}

/* With weights w^2 = rho', the weighted residuals have the true gradient. The curvature of every loss is
 * negative, and is left out so that the normal equations stay definite. */
static reams_status add_evaluations(graph *g, residual_group *group, const reams_residuals *given) {
    value *inputs[MOST_PROGRAM_INPUTS], *outputs[MOST_ARGUMENTS + 1];
    linearisation l = {0};
    int count = 0;
    for (; count < group->argument_count; count++)
        inputs[count] = add_placeholder(g, &group->arguments[count].given.form);
    if (group->function) l.r = inputs[count++] = add_placeholder(g, &group->own_residuals.form);
    for (int k = 0; k < group->argument_count; k++) {
        const argument *a = &group->arguments[k];
        if (!is_free(a)) continue;
        if (group->function)
            l.jacobians[l.count] = inputs[count++] = add_placeholder(g, &a->own_jacobian.form);
        l.x[l.count] = inputs[k], l.manifolds[l.count++] = a->variables->manifold;
    }
    if (!group->function) {
        value **results = copy_function(g, &given->program->source.graph, &given->program->source.function,
                                        inputs, DROP_REPORTS);
        if (!results) return g->status;
        l.r = ndim_of(results[0]) == 1 ? per_row(g, results[0]) : results[0];
    }

    value *scale_of_loss = add_number(g, dtype_of(l.r), (reams_scalar){given->loss_scale});
    const loss_terms loss =
        apply_loss(g, given->loss, sum_along(g, multiply(g, l.r, l.r), -1), scale_of_loss);
    TRY(fuse(g, &(function){count, 1, inputs, (value *[]){scale(g, loss.rho, 0.5)}}, &group->cost));

    if (!group->function && l.count) differentiate(g, &l, group->rows);
    TRY(g->status);
    value *weight = given->loss == REAMS_LOSS_LINEAR ? NULL : per_row(g, sqrt_of(g, loss.slope));
    outputs[0] = weight ? multiply(g, l.r, weight) : l.r;
    for (int k = 0; k < l.count; k++) {
        value *jacobian = along_manifold(g, l.manifolds[k], l.x[k], l.jacobians[k]);
        outputs[1 + k] = weight ? multiply(g, jacobian, per_row(g, weight)) : jacobian;
    }
    return fuse(g, &(function){count, 1 + l.count, inputs, outputs}, &group->linearise);
}

reams_status make_evaluations(residual_group *group, const reams_residuals *given) {
    graph g = {0};
    const reams_status status = add_evaluations(&g, group, given);
    release_graph(&g);
    return status;
}
