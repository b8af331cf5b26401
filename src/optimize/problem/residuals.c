/* Adding residuals. */
#include "graph/elements.h"
#include "graph/shapes.h"
#include "optimize/loss.h"
#include "optimize/problem/residual_programs.h"
#include "optimize/problem/system.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Fused programs are quickest where neighbouring members lie side by side. */
static reams_status hold_argument(const reams_context *ctx, residual_group *g, const reams_form *form,
                                  view *out) {
    TRY(hold_array(ctx, &g->held, form, out));
    if (g->function || form->ndim < 2 || form->shape[0] != g->count) return REAMS_OK;
    for (int32_t axis = 1; axis < form->ndim; axis++) out->strides[axis] *= g->count;
    out->strides[0] = 1;
    return REAMS_OK;
}

static reams_status take_indices(const reams_context *ctx, const reams_problem *p, residual_group *g,
                                 const reams_residual_argument *given, argument *a) {
    int64_t count = 0;
    *a = (argument){given->variables};
    if (!a->variables) return given->tensor ? REAMS_OK : refuse("it has neither variables nor a tensor");
    if (a->variables->problem != p) return refuse("the variables belong to another problem");
    TRY(read_indices(ctx, &g->held, a->variables, given->tensor, &a->indices, &count));
    if (g->count >= 0 && count != g->count)
        return refuse_shape("it has %" PRId64 " blocks of variables, but an earlier argument has %" PRId64,
                            count, g->count);
    g->count = count;
    return a->indices ? hold_on_device(ctx, &g->held, a->indices, count * (int64_t)sizeof(int32_t),
                                       &a->device_indices)
                      : REAMS_OK;
}

static reams_status make_room(const reams_context *ctx, residual_group *g, const reams_tensor *data,
                              argument *a) {
    const reams_variables *v = a->variables;
    if (!v) {
        TRY(hold_argument(ctx, g, &data->view.form, &a->given));
        return copy_view(ctx, &data->view, &a->given);
    }
    const reams_dtype dtype = v->value.form.dtype;
    a->given = v->value;
    if (a->indices) TRY(hold_argument(ctx, g, &(reams_form){dtype, 2, {g->count, v->size}}, &a->given));
    if (!g->function || !is_free(a)) return REAMS_OK;
    return hold_array(ctx, &g->held, &(reams_form){dtype, 3, {g->count, g->rows, v->size}}, &a->own_jacobian);
}

static reams_status blame_argument(int k, reams_status status) {
    char name[32];
    snprintf(name, sizeof name, "argument %d", k);
    return blame(name, status);
}

static reams_status check_request(reams_residuals *r) {
    if (!r->program == !r->function) return refuse("it takes either a program or a function");
    if (r->function && (r->rows < 1 || r->rows > MOST_ROWS))
        return refuse("a residual block has 1 to %d rows, got %" PRId64, MOST_ROWS, r->rows);
    if (r->argument_count < 1 || r->argument_count > MOST_ARGUMENTS || !r->arguments)
        return refuse("it takes 1 to %d arguments, got %d", MOST_ARGUMENTS,
                      r->arguments ? r->argument_count : 0);
    if (r->loss_scale == 0) r->loss_scale = 1;
    return check_loss(r->loss, r->loss_scale);
}

static reams_status fill_in(const reams_context *ctx, const reams_problem *p, residual_group *g,
                            const reams_residuals *given) {
    reams_residuals r;
    TRY(read_options(given, &r, sizeof r));
    TRY(check_request(&r));
    g->count = -1, g->rows = (int)r.rows, g->argument_count = r.argument_count, g->function = r.function,
    g->user = r.user;
    HOLD_ON_HOST(ctx, &g->held, g->arguments, r.argument_count);
    for (int k = 0; k < r.argument_count; k++)
        TRY(blame_argument(k, take_indices(ctx, p, g, &r.arguments[k], &g->arguments[k])));
    if (g->count < 0) return refuse("no argument holds variables");
    for (int k = 0; k < r.argument_count; k++)
        TRY(make_room(ctx, g, r.arguments[k].tensor, &g->arguments[k]));
    TRY(g->function
            ? hold_array(ctx, &g->held, &(reams_form){p->dtype, 2, {g->count, g->rows}}, &g->own_residuals)
            : check_residual_program(g, r.program, p->dtype));
    return g->count ? make_evaluations(g, &r) : REAMS_OK;
}

reams_status reams_problem_add_residuals(const reams_context *ctx, reams_problem *problem,
                                         const reams_residuals *residuals) {
    if (!ctx || !problem) return null_handle("add_residuals");
    REQUIRE("add_residuals", residuals);
    TRY(blame("add_residuals", check_problem(ctx, problem, true)));
    residual_group *g = host_zeros(sizeof *g);
    if (!g) return blame("add_residuals", REAMS_ERROR_MEMORY);
    const reams_status status = finish_call(ctx, "add_residuals", fill_in(ctx, problem, g, residuals));
    if (status == REAMS_OK) g->number = problem->group_count++;
    if (status != REAMS_OK || g->count == 0) return release_group(g), status;

    forget_system(problem);
    *(problem->groups ? &problem->last_group->next : &problem->groups) = g;
    problem->last_group = g;
    return REAMS_OK;
}
