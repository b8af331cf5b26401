#include "optimize/problem/residual_programs.h"

#include "graph/shapes.h"
#include "net/program.h"
#include "net/resize.h"
#include "ops/derivatives/rules.h"
#include "optimize/loss.h"
#include "optimize/problem/manifolds.h"
#include "optimize/problem/programs.h"

#include <inttypes.h>
#include <stdlib.h>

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

/* ---- The residuals, and their derivatives ---- */

typedef struct model {
    graph *g;
    residual_group *group;
    value *inputs[MOST_PROGRAM_INPUTS];
    int input_count;
    value *r, *weight;                /* (count, rows), and (count, 1) or NULL */
    value *jacobians[MOST_ARGUMENTS]; /* (count, rows, size) for each free argument, unless taken by rows */
} model;

/* A node takes only so many inputs. */
static value *stack_many(graph *g, int32_t axis, int count, value *const *parts) {
    if (count <= REAMS_MAX_INPUTS) return stack_along(g, axis, count, parts);
    value *halves[] = {stack_many(g, axis, count / 2, parts),
                       stack_many(g, axis, count - count / 2, parts + count / 2)};
    return concatenate(g, axis, 2, halves);
}

/* In both directions the data count as variables too. Otherwise every step would watch for their zeros. */
static value **gradients_of_rows(const model *m, int first, int rows) {
    graph *g = m->g;
    value **found = NEW_IN(g, value *, (int64_t)m->input_count * rows), *gradients[MOST_PROGRAM_INPUTS];
    for (int row = 0; found && row < rows; row++) {
        value *entry = select_index(g, m->r, -1, first + row);
        pull_back(g, &(function){m->input_count, 1, m->inputs, &entry}, NULL, gradients);
        for (int k = 0; k < m->input_count; k++) found[k * rows + row] = gradients[k];
    }
    return found;
}

static value *jacobian_by_columns(const model *m, int k) {
    graph *g = m->g;
    const int size = (int)cols_of(m->inputs[k]);
    value **columns = NEW_IN(g, value *, size), *identity = identity_for(g, m->inputs[k]),
          *tangents[MOST_PROGRAM_INPUTS] = {0};
    for (int c = 0; columns && c < size; c++) {
        tangents[k] = broadcast(g, select_index(g, identity, 0, c), form_of(m->inputs[k]));
        push_forward(g, &(function){m->input_count, 1, m->inputs, &m->r}, tangents, &columns[c]);
    }
    return g->status == REAMS_OK ? stack_many(g, -1, size, columns) : NULL;
}

static reams_status fuse_rows(const model *m, bool by_rows, int first, int rows, reams_program **out) {
    graph *g = m->g;
    value **gradients = by_rows ? gradients_of_rows(m, first, rows) : NULL,
          *r = slice(g, m->r, -1, first, rows);
    value *outputs[MOST_ARGUMENTS + 1] = {m->weight ? multiply(g, r, m->weight) : r};
    int count = 1;
    for (int k = 0; g->status == REAMS_OK && k < m->group->argument_count; k++) {
        const argument *a = &m->group->arguments[k];
        if (!is_free(a)) continue;
        value *plain = by_rows ? stack_many(g, -2, rows, gradients + k * rows) : m->jacobians[k];
        value *jacobian = along_manifold(g, a->variables->manifold, m->inputs[k], plain);
        outputs[count++] = m->weight ? multiply(g, jacobian, per_row(g, m->weight)) : jacobian;
    }
    return fuse_function(g, &(function){m->input_count, count, m->inputs, outputs}, out);
}

/* ---- Sharing the rows out among programs ---- */

static int working_stages(const reams_program *p) {
    int count = 0;
    for (int k = 0; k < p->plan->stage_count; k++) count += p->plan->stages[k].share->kind != VIEW_STAGE;
    return count;
}

/* A program that is too long for one kernel is cut in two, and all that its derivatives need of the residuals
 * would go through memory. It costs less to work that out again for a few rows at a time. This replaces the
 * program of all rows by that of the first few. */
static reams_status shorten_pass(const model *m, int *rows, reams_program **first) {
    reams_program *single = NULL;
    if ((*first)->is_fused && working_stages(*first) <= 1) return REAMS_OK;
    TRY(fuse_rows(m, true, 0, 1, &single));
    const int fewest = working_stages(single);
    reams_program_release(single);
    for (int passes = 2; *rows > 1 && !((*first)->is_fused && working_stages(*first) <= fewest);
         passes += 1 + passes / 4) {
        reams_program_release(*first), *first = NULL;
        *rows = (int)divide_up(m->group->rows, passes);
        TRY(fuse_rows(m, true, 0, *rows, first));
    }
    return REAMS_OK;
}

static reams_status add_passes(model *m) {
    residual_group *group = m->group;
    int64_t columns = 0;
    for (const argument *a = group->arguments; a < group->arguments + group->argument_count; a++)
        columns += is_free(a) ? a->variables->size : 0;
    const bool by_rows = !group->function && group->rows <= 2 * columns;
    for (int k = 0; !group->function && !by_rows && k < group->argument_count; k++)
        if (is_free(&group->arguments[k])) m->jacobians[k] = jacobian_by_columns(m, k);

    group->passes =
        (reams_program **)host_zeros((by_rows ? group->rows : 1) * (int64_t)sizeof(reams_program *));
    if (!group->passes) return REAMS_ERROR_MEMORY;
    group->pass_rows = group->rows, group->pass_count = 1;
    TRY(fuse_rows(m, by_rows, 0, group->rows, group->passes));
    if (by_rows) TRY(shorten_pass(m, &group->pass_rows, group->passes));
    for (int first = group->pass_rows; first < group->rows; first += group->pass_rows)
        TRY(fuse_rows(m, true, first, (int)smaller(group->pass_rows, group->rows - first),
                      &group->passes[group->pass_count++]));
    return REAMS_OK;
}

/* ---- The whole ---- */

static value *add_model_input(model *m, const view *like) {
    return m->inputs[m->input_count++] = add_placeholder(m->g, &like->form);
}

static reams_status add_residuals(model *m, const reams_program *program) {
    const residual_group *group = m->group;
    for (int k = 0; k < group->argument_count; k++) add_model_input(m, &group->arguments[k].given);
    if (program) {
        value **results =
            copy_function(m->g, &program->source.graph, &program->source.function, m->inputs, DROP_REPORTS);
        if (results) m->r = ndim_of(results[0]) == 1 ? per_row(m->g, results[0]) : results[0];
        return m->g->status;
    }
    m->r = add_model_input(m, &group->own_residuals);
    for (int k = 0; k < group->argument_count; k++)
        if (is_free(&group->arguments[k]))
            m->jacobians[k] = add_model_input(m, &group->arguments[k].own_jacobian);
    return m->g->status;
}

/* With weights w^2 = rho', the weighted residuals have the true gradient. The curvature of every loss is
 * negative, and is left out so that the normal equations stay definite. */
static reams_status add_evaluations(model *m, const reams_residuals *given) {
    graph *g = m->g;
    TRY(add_residuals(m, given->program));
    value *scale_of_loss = add_number(g, dtype_of(m->r), (reams_scalar){given->loss_scale});
    const loss_terms loss =
        apply_loss(g, given->loss, sum_along(g, multiply(g, m->r, m->r), -1), scale_of_loss);
    TRY(fuse_function(g, &(function){m->input_count, 1, m->inputs, (value *[]){scale(g, loss.rho, 0.5)}},
                      &m->group->cost));
    if (given->loss != REAMS_LOSS_LINEAR) m->weight = per_row(g, sqrt_of(g, loss.slope));
    return add_passes(m);
}

reams_status make_evaluations(residual_group *group, const reams_residuals *given) {
    graph g = {0};
    const reams_status status = add_evaluations(&(model){&g, group}, given);
    release_graph(&g);
    return status;
}
